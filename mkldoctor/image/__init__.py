"""Container images as they are saved, read in place."""
