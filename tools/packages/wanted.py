"""The files to look up."""

from __future__ import annotations

import re

# Every soname of each, and its link name.
LIBRARIES = (
    *("libgomp", "libomp", "libiomp5", "libtbb", "libtbbmalloc"),
    *("libblas", "libcblas", "liblapack", "liblapacke", "libopenblas", "libdnnl", "libmkldnn"),
    *("libstdc++", "libgcc_s", "libgfortran"),
    *("libGL", "libEGL", "libGLX", "libOpenGL", "libglib-2.0", "libgthread-2.0"),
)
HEADERS = ("mkl.h", "dnnl.h", "dnnl.hpp", "mkldnn.h", "mkldnn.hpp", "omp.h", "cblas.h", "lapacke.h")
PKG_CONFIG_FILES = ("mkl-dynamic-lp64-seq.pc",)

# conda-forge and PyPI serve no index of files, so these are installed or unpacked to see what they hold.
# A file that only a dependency holds goes to the first of them that brings it.
CONDA_PACKAGES = (
    *("libgcc-ng", "libstdcxx-ng", "libgomp", "llvm-openmp", "tbb", "tbb=2020.2"),
    *("libgfortran5", "libgfortran4", "libgfortran=3"),
    *("libopenblas", "openblas", "libblas", "libcblas", "liblapack", "liblapacke", "onednn", "mkl-devel"),
)
PYPI_PACKAGES = ("intel-openmp", "tbb", "tbb=2020.3.254", "mkl-devel")

_LIBRARY = re.compile(rf"({'|'.join(map(re.escape, LIBRARIES))})\.so(\.\d+)?")


def is_wanted(name: str) -> bool:
    return name in HEADERS or name in PKG_CONFIG_FILES or bool(_LIBRARY.fullmatch(name))
