"""The world in, facts out. The only layer that starts processes."""
