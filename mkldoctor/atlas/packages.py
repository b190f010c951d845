"""The package that each installer keeps an unversioned need in. Versions to pin come from `releases`."""

from __future__ import annotations

PACKAGES: dict[str, dict[str, str]] = {
    "gnu-openmp": {"conda": "libgomp", "apt": "libgomp1", "dnf": "libgomp", "apk": "libgomp", "zypper": "libgomp1"},
    "llvm-openmp": {
        "conda": "llvm-openmp",
        "apt": "libomp-dev",
        "dnf": "libomp",
        "apk": "openmp",
        "zypper": "libomp-devel",
    },
    "intel-openmp": {"pypi": "intel-openmp", "conda": "llvm-openmp"},  # conda-forge's links libiomp5.so to LLVM's
    "openblas": {
        "conda": "libopenblas",
        "apt": "libopenblas0",
        "dnf": "openblas",
        "apk": "openblas",
        "zypper": "libopenblas_pthreads0",
    },
    "blas": {"conda": "libcblas", "apt": "libblas3", "dnf": "blas", "apk": "blas", "zypper": "libblas3"},
    "lapack": {"conda": "liblapacke", "apt": "liblapacke", "dnf": "lapack", "apk": "lapack", "zypper": "liblapack3"},
    "tbb": {"pypi": "tbb", "conda": "tbb", "apt": "libtbb12", "dnf": "tbb", "apk": "onetbb", "zypper": "libtbb12"},
    "libstdc++": {
        "conda": "libstdcxx-ng",
        "apt": "libstdc++6",
        "dnf": "libstdc++",
        "apk": "libstdc++",
        "zypper": "libstdc++6",
    },
    "libgfortran": {
        "conda": "libgfortran5",
        "apt": "libgfortran5",
        "dnf": "libgfortran",
        "apk": "libgfortran",
        "zypper": "libgfortran5",
    },
}
