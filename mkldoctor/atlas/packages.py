"""Which package to install for a file. `tools/packages` generates the data; versions to pin come from `releases`."""

from __future__ import annotations

import json
import pkgutil
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from mkldoctor.atlas.products import product_of


class Pin(NamedTuple):
    name: str
    version: str | None = None
    build: str = ""
    untried_on: str = ""  # the release, if the name was not checked against its index
    component: str = ""  # the part of the archive that has it, unless that is main


class Holder(NamedTuple):
    """The package of one release that has a file."""

    package: str  # `name=version` where only that version has it
    component: str = ""
    folder: str = ""  # where it puts the file, if no loader, compiler or linker looks there


class WantedFile(NamedTuple):
    """A file, standing for whichever package has it."""

    name: str
    is_for_build: bool = False


# Either a file, or names by registry: pypi, conda, apt, dnf, apk or zypper. Several are separated by spaces.
PackageNames = WantedFile | Mapping[str, str]
NO_PACKAGES: PackageNames = {}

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
# The file whose package sets a build up for the product.
_MAIN_DEVELOPMENT_FILES = {
    "onednn": "libdnnl.so",
    "mkl": "mkl-dynamic-lp64-seq.pc",
    "intel-openmp": "libiomp5.so",
    "gnu-openmp": "libgomp.so",
    "llvm-openmp": "libomp.so",
    "lapack": "liblapacke.so",
    "openblas": "libopenblas.so",
}
# How to ask for whichever package provides a soname.
_PROVIDED = {"dnf": "{}()(64bit)", "zypper": "{}()(64bit)", "apk": "so:{}"}
# Those registries cannot be asked for a header or a link name, and their indexes are not in the data.
_UNTRIED_PACKAGES = {
    r"libdnnl\.so|dnnl\.h(pp)?": {"dnf": "onednn-devel"},
    r"libomp\.so|omp\.h": {"dnf": "libomp-devel"},
    r"libgomp\.so": {"dnf": "gcc"},
    r"libopenblas\.so|cblas\.h": {"dnf": "openblas-devel", "apk": "openblas-dev"},
    r"libc?blas\.so": {"dnf": "blas-devel", "apk": "blas-dev"},
    r"liblapacke?\.so|lapacke\.h": {"dnf": "lapack-devel", "apk": "lapack-dev"},
}


def pins_in(names: PackageNames, registry: str, distribution: str | None = None) -> tuple[Pin, ...]:
    """What to install from the registry, if it has anything. `distribution` is a release, such as `debian 12`."""
    if not isinstance(names, WantedFile):
        return tuple(map(_pin, names.get(registry, "").split()))
    release = distribution or "your release"
    if registry in _PROVIDED:
        return _without_index(names, registry, release)
    holder, is_checked = _holder(names, registry, distribution)
    if not holder:
        return ()
    return (_pin(holder.package)._replace(untried_on="" if is_checked else release, component=holder.component),)


def caveat(pins: Iterable[Pin]) -> str:
    """What to say after their names: ` (in non-free, which must be enabled)`, or nothing."""
    pins = list(pins)
    notes = sorted({f"in {pin.component}, which must be enabled" for pin in pins if pin.component})
    notes += sorted({f"name untried on {pin.untried_on}" for pin in pins if pin.untried_on})
    return f" ({'; '.join(notes)})" if notes else ""


def folder_to_name(name: str, registry: str, distribution: str | None = None) -> str | None:
    """Where the package puts this header or library, if a build has to be told."""
    file = "mkl.h" if product_for_development(name) == "mkl" and _is_header(name) else _file_name(name)
    holder, _ = _holder(WantedFile(file, is_for_build=True), registry, distribution)
    return holder.folder if holder and holder.folder else None


def runtime_packages(soname: str) -> WantedFile:
    """A full version, as in libgomp.so.1.0.0, is taken for its soname."""
    return WantedFile(re.sub(r"(\.so\.\d+)(\.\d+)+$", r"\1", soname))


def product_for_development(name: str) -> str:
    """The product that has this header, library or CMake package. For any BLAS, OpenBLAS."""
    file = name.rpartition("/")[2].lower().removeprefix("lib")
    return next((product for product, starts in _DEVELOPMENT_FILES.items() if file.startswith(starts)), "openblas")


def development_packages(name: str) -> WantedFile:
    """For a header, a library as `-l` names it, or a CMake package."""
    product, file = product_for_development(name), _file_name(name)
    is_exact = product != "mkl" and _is_known(file)  # MKL's headers are of no use without its libraries
    return WantedFile(file if is_exact else _MAIN_DEVELOPMENT_FILES[product], is_for_build=True)


def package_of_module(module: str, registry: str) -> str:
    return _MODULES.get(module, {}).get(registry, module.replace("_", "-"))


def _pin(spec: str) -> Pin:
    name, _, version = spec.partition("=")
    return Pin(name, version or None)


def _is_header(name: str) -> bool:
    return name.endswith((".h", ".hpp", ".fi", ".f90"))


def _file_name(name: str) -> str:
    file = name.rpartition("/")[2]
    return file if "." in file else f"lib{file.removeprefix('lib')}.so"


def _holder(file: WantedFile, registry: str, distribution: str | None) -> tuple[Holder | None, bool]:
    """The package that has the file, and whether that was seen in this very release."""
    sources = _data().get(registry, {})
    holders = {source: Holder(**files[file.name]) for source, files in sources.items() if file.name in files}
    if not file.is_for_build:
        holders = {source: holder for source, holder in holders.items() if not holder.folder}
    if registry != "apt":
        return next(iter(holders.values()), None), True
    if distribution and distribution in sources:
        return holders.get(distribution), True
    # A name that most releases agree on is worth a try. One that changes with each, such as libgcc-12-dev, is not.
    others = list(holders.values())
    if len({holder.folder for holder in others}) > 1:
        others = [holder._replace(folder="") for holder in others]
    return next((holder for holder in others if others.count(holder) * 2 > len(others)), None), False


def _without_index(file: WantedFile, registry: str, release: str) -> tuple[Pin, ...]:
    if file.is_for_build:
        rows = (names for pattern, names in _UNTRIED_PACKAGES.items() if re.fullmatch(pattern, file.name))
        return tuple(Pin(names[registry], untried_on=release) for names in rows if registry in names)
    product = product_of(file.name)
    is_intels = product and product.key == "intel-openmp"  # which these distributions do not ship
    return (Pin(_PROVIDED[registry].format(file.name)),) if _is_known(file.name) and not is_intels else ()


def _is_known(file: str) -> bool:
    return any(file in source for sources in _data().values() for source in sources.values())


@cache
def _data() -> dict[str, Any]:
    data: dict[str, Any] = json.loads(pkgutil.get_data("mkldoctor.atlas", "data/packages.json") or b"")
    return data
