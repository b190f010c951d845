"""Compare the loader model and the ELF reader with the real things."""
