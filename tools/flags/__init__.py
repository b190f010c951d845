"""Hold `mkldoctor flags` to real compilers, MKL releases and MPIs."""
