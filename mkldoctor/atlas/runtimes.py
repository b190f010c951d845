"""What a runtime library's file name or symbol version says about the package to get."""

from __future__ import annotations

# Where the suffix rules out the package in `packages.PACKAGES`.
PACKAGES_OF_SONAME: dict[str, dict[str, str]] = {
    "libtbb.so.2": {"pypi": "tbb=2020.3.254", "conda": "tbb=2020.2", "apt": "libtbb2"},
    "libgfortran.so.3": {"conda": "libgfortran=3", "apt": "libgfortran3"},
    "libgfortran.so.4": {"conda": "libgfortran4", "apt": "libgfortran4"},
    "libcblas.so.3": {"conda": "libcblas", "apt": "libatlas3-base", "dnf": "blas", "apk": "cblas"},
    "liblapack.so.3": {"conda": "liblapack", "apt": "liblapack3", "dnf": "lapack", "apk": "lapack"},
}

_GLIBCXX = {20: "4.9", 21: "5", 22: "6", 23: "7", 24: "7.2", 25: "8", 26: "9", 29: "11", 30: "12", 31: "13", 32: "13.2"}
GCC_OF_VERSION = {f"GLIBCXX_3.4.{minor}": gcc for minor, gcc in _GLIBCXX.items()}
