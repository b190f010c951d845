"""Read the call stacks of another process."""
