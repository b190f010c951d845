"""Things as they are launched: wrapper scripts, Jupyter kernels, an image's entry point, and frozen apps."""
