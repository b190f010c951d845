"""Was oneDNN or MKL used? Watch code run, and see which kernels it reaches."""
