"""Fixes that several rules share, for live and pasted errors alike."""
