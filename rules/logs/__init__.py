"""Causes that only an error message can show."""
