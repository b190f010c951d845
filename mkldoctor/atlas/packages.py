"""The name of each package in each registry. Versions of MKL, oneDNN and OpenMP to pin come from `releases`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from mkldoctor.atlas.products import product_of

# By registry: pypi, conda, apt, dnf, apk or zypper. Several are separated by spaces; `name=version=build` is a pin.
PackageNames = Mapping[str, str]
NO_PACKAGES: PackageNames = {}


class Pin(NamedTuple):
    name: str
    version: str | None = None
    build: str = ""


class LibraryPackages(NamedTuple):
    runtime: PackageNames = NO_PACKAGES
    development: PackageNames = NO_PACKAGES  # headers and link names


# By product; or by file name, where the product's own packages do not hold that file.
LIBRARIES = {
    "mkl": LibraryPackages(
        {"pypi": "mkl", "conda": "mkl"}, {"pypi": "mkl-devel", "conda": "mkl-devel", "apt": "libmkl-dev"}
    ),
    "onednn": LibraryPackages({}, {"conda": "onednn", "apt": "libdnnl-dev", "dnf": "onednn-devel"}),
    "gnu-openmp": LibraryPackages(
        {"conda": "libgomp", "apt": "libgomp1", "dnf": "libgomp", "apk": "libgomp", "zypper": "libgomp1"},
        {"conda": "libgomp", "apt": "gcc", "dnf": "libgomp"},
    ),
    "llvm-openmp": LibraryPackages(
        {"conda": "llvm-openmp", "apt": "libomp-dev", "dnf": "libomp", "apk": "openmp", "zypper": "libomp-devel"},
        {"conda": "llvm-openmp", "apt": "libomp-dev", "dnf": "libomp-devel"},
    ),
    # conda-forge links libiomp5.so to LLVM's runtime.
    "intel-openmp": LibraryPackages(
        {"pypi": "intel-openmp", "conda": "llvm-openmp"}, {"pypi": "intel-openmp", "conda": "llvm-openmp"}
    ),
    "openblas": LibraryPackages(
        {
            "conda": "libopenblas",
            "apt": "libopenblas0",
            "dnf": "openblas",
            "apk": "openblas",
            "zypper": "libopenblas_pthreads0",
        },
        {"conda": "openblas", "apt": "libopenblas-dev", "dnf": "openblas-devel", "apk": "openblas-dev"},
    ),
    "blas": LibraryPackages(
        {"conda": "libcblas", "apt": "libblas3", "dnf": "blas", "apk": "blas", "zypper": "libblas3"}
    ),
    "lapack": LibraryPackages(
        {"conda": "liblapacke", "apt": "liblapacke", "dnf": "lapack", "apk": "lapack", "zypper": "liblapack3"},
        {"conda": "openblas", "apt": "liblapacke-dev", "dnf": "lapack-devel", "apk": "lapack-dev"},
    ),
    "tbb": LibraryPackages(
        {"pypi": "tbb", "conda": "tbb", "apt": "libtbb12", "dnf": "tbb", "apk": "onetbb", "zypper": "libtbb12"}
    ),
    "libstdc++": LibraryPackages(
        {"conda": "libstdcxx-ng", "apt": "libstdc++6", "dnf": "libstdc++", "apk": "libstdc++", "zypper": "libstdc++6"}
    ),
    "libgfortran": LibraryPackages(
        {
            "conda": "libgfortran5",
            "apt": "libgfortran5",
            "dnf": "libgfortran",
            "apk": "libgfortran",
            "zypper": "libgfortran5",
        }
    ),
    "libtbb.so.2": LibraryPackages({"pypi": "tbb=2020.3.254", "conda": "tbb=2020.2", "apt": "libtbb2"}),
    "libgcc_s.so.1": LibraryPackages({"conda": "libgcc-ng"}),
    "libgfortran.so.3": LibraryPackages({"conda": "libgfortran=3", "apt": "libgfortran3"}),
    "libgfortran.so.4": LibraryPackages({"conda": "libgfortran4", "apt": "libgfortran4"}),
    "libcblas.so.3": LibraryPackages(
        {"conda": "libcblas", "apt": "libatlas3-base", "dnf": "blas", "apk": "cblas"},
        {"conda": "libcblas", "apt": "libopenblas-dev", "dnf": "blas-devel", "apk": "blas-dev"},
    ),
    "liblapack.so.3": LibraryPackages({"conda": "liblapack", "apt": "liblapack3", "dnf": "lapack", "apk": "lapack"}),
    "liblapacke.so.3": LibraryPackages(
        {"conda": "liblapacke", "apt": "liblapacke", "dnf": "lapack", "apk": "lapack", "zypper": "liblapack3"},
        {"conda": "liblapacke", "apt": "liblapacke-dev", "dnf": "lapack-devel", "apk": "lapack-dev"},
    ),
}
OPENGL = {"apt": "libgl1 libegl1", "dnf": "mesa-libGL mesa-libEGL", "apk": "mesa-gl"}
GLIB = {"apt": "libglib2.0-0", "dnf": "glib2", "apk": "glib"}
COMPILERS = {"conda": "c-compiler cxx-compiler"}
MKL_SERVICE = {"pypi": "mkl-service", "conda": "mkl-service"}

# PyPI and conda split MKL in the same way.
MKL, MKL_HEADERS, MKL_DEVELOPMENT, MKL_ARCHIVES = "mkl", "mkl-include", "mkl-devel", "mkl-static"
INTEL_OPENMP, PATCHELF = "intel-openmp", "patchelf"
# The packages that hold a math library or its threading runtime, in any Python environment.
MATH_PACKAGE = re.compile(r"mkl|intel-openmp|llvm-openmp|libgomp|tbb|onednn(-cpu-\w+)?")

# The builds by which a conda environment chooses among implementations.
CONDA_MKL_BLAS, CONDA_OPENBLAS = Pin("libblas", "*", "*mkl"), Pin("libblas", "*", "*openblas")
ANACONDA_MKL_BLAS = Pin("blas", "*", "mkl")
CONDA_GNU_OPENMP, CONDA_LLVM_OPENMP = Pin("_openmp_mutex", "*", "*_gnu"), Pin("_openmp_mutex", "*", "*_llvm")

# Python modules whose packages go by another name.
_MODULES = {
    "sklearn": {"pypi": "scikit-learn", "conda": "scikit-learn"},
    "cv2": {"pypi": "opencv-python", "conda": "opencv"},
    "paddle": {"pypi": "paddlepaddle", "conda": "paddlepaddle"},
    "torch": {"pypi": "torch", "conda": "pytorch"},
    "mkl": MKL_SERVICE,
}
# How the names of a product's headers, libraries and CMake packages start.
_DEVELOPMENT_FILES = {
    "onednn": ("dnnl", "mkldnn", "ideep"),
    "mkl": ("mkl",),
    "intel-openmp": ("iomp",),
    "gnu-openmp": ("gomp",),
    "llvm-openmp": ("omp", "openmp"),
    "lapack": ("lapack",),
}


def pins_in(names: PackageNames, registry: str) -> tuple[Pin, ...]:
    return tuple(Pin(*word.split("=")) for word in names.get(registry, "").split())


def runtime_packages(soname: str) -> PackageNames:
    product = product_of(soname)
    packages = LIBRARIES.get(soname) or LIBRARIES.get(product.key if product else "")
    return packages.runtime if packages else {}


def product_for_development(name: str) -> str:
    """The product that has this header, library or CMake package. For any BLAS, OpenBLAS."""
    file = name.rpartition("/")[2].lower().removeprefix("lib")
    return next((product for product, starts in _DEVELOPMENT_FILES.items() if file.startswith(starts)), "openblas")


def development_packages(name: str) -> PackageNames:
    return LIBRARIES[product_for_development(name)].development


def package_of_module(module: str, registry: str) -> str:
    return _MODULES.get(module, {}).get(registry, module.replace("_", "-"))
