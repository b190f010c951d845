"""Real programs with and without `run`."""
