"""Makefiles and arch files, read without running make."""
