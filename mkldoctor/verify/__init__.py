"""Try a fix before it is shown: in the loader model, or with the real linker."""

MAX_FIXES = 3  # of one finding
