"""Fixes and cautions that several rules share."""
