"""Which processes a target would start, and how each fares in the loader model."""
