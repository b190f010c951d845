"""How a machine or an environment differs from one that works."""
