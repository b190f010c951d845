channels:
  - conda-forge
dependencies:
  - python=3.11
  - faiss-cpu=1.10.0
  - libfaiss=1.10.0=cpu_mkl*
  # Without this line conda takes the newest MKL, which no longer has the libraries that this faiss needs.
  - mkl<2026
