"""Hold `preinstall` on lock files to `check` after the real install."""
