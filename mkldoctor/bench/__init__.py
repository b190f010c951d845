"""Which back end multiplies matrices fastest? Find them, and time them in child processes."""
