"""Configure real projects, soundly and not, and hold `check` to what a real build does."""
