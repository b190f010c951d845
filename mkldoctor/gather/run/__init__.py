"""Watch code run, and see which kernels it reaches."""
