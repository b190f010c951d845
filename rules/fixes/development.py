"""The packages that hold a library's headers and link names, by registry."""

from __future__ import annotations

import re

from mkldoctor.actions import Install, Pin
from mkldoctor.discovery.facts import Setup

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


def matching_headers(setup: Setup, name: str) -> Install | None:
    """The headers of the MKL or oneDNN that the environment has, at that very version."""
    start = {"MKL": "mkl", "oneDNN": "onednn"}.get(packages_for(name)[0])
    owner = next((one for package, one in setup.installed.items() if start and package.startswith(start)), None)
    if not owner or (start == "onednn" and owner.installer.registry != "pypi"):  # conda's comes with its headers
        return None
    package = "mkl-include" if start == "mkl" else owner.pin.name.replace("onednn", "onednn-devel")
    return Install(owner.installer, (Pin(package, owner.pin.version),))
