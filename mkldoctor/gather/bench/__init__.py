"""Find what can multiply matrices, and time it in child processes."""
