"""The packages that hold a library's headers and link names, by registry."""

from __future__ import annotations

import re

_PACKAGES = {
    r"dnnl|mkldnn|ideep": ("oneDNN", {"conda": "onednn", "apt": "libdnnl-dev", "dnf": "onednn-devel"}),
    r"mkl": ("MKL", {"pypi": "mkl-devel", "conda": "mkl-devel", "apt": "libmkl-dev"}),
    r"iomp": ("Intel OpenMP", {"pypi": "intel-openmp", "conda": "llvm-openmp"}),
    r"gomp": ("GNU OpenMP", {"conda": "libgomp", "apt": "gcc", "dnf": "libgomp"}),
    r"omp|openmp": ("LLVM OpenMP", {"conda": "llvm-openmp", "apt": "libomp-dev", "dnf": "libomp-devel"}),
    r"lapack": ("LAPACK", {"conda": "openblas", "apt": "liblapacke-dev", "dnf": "lapack-devel", "apk": "lapack-dev"}),
}
_BLAS = ("OpenBLAS", {"conda": "openblas", "apt": "libopenblas-dev", "dnf": "openblas-devel", "apk": "openblas-dev"})


def packages_for(name: str) -> tuple[str, dict[str, str]]:
    """The title and the packages for a header, a library or a CMake package."""
    file = name.rpartition("/")[2].lower().removeprefix("lib")
    return next((found for start, found in _PACKAGES.items() if re.match(start, file)), _BLAS)
