"""MKL's libraries, the runtimes that they need, and its folders, release by release.

A program links either `libmkl_rt` or three layers: an interface, a threading layer and the core. The core opens a
kernel for the CPU. Functions here take a path, a file name or a stem. What tells the releases apart is a file's suffix:
`.so` up to 2020, `.so.1` in 2021, `.so.2` from 2022 to 2025, and `.so.3` from 2026.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Set
from typing import Literal, NamedTuple

from mkldoctor.atlas.products import stem

RT = "libmkl_rt"
CORE = "libmkl_core"
INTEL_LP64 = "libmkl_intel_lp64"
SEQUENTIAL = "libmkl_sequential"
INTEL_THREAD = "libmkl_intel_thread"
GNU_THREAD = "libmkl_gnu_thread"
TBB_THREAD = "libmkl_tbb_thread"
PLAIN_LAYERS = (INTEL_LP64, SEQUENTIAL, CORE)  # the set that needs nothing else

# By the value of MKL_THREADING_LAYER.
THREADING_LAYERS = {
    "INTEL": INTEL_THREAD,
    "GNU": GNU_THREAD,
    "SEQUENTIAL": SEQUENTIAL,
    "TBB": TBB_THREAD,
    "PGI": "libmkl_pgi_thread",
}
SEES_LIBGOMP_FROM = (2022, 1)  # libmkl_rt then uses a libgomp that is loaded, even if it is told INTEL
IGNORES_CPU_TYPE_FROM = (2020, 1)  # MKL_DEBUG_CPU_TYPE

LayerKind = Literal["interface", "threading", "core"]
LAYER_KINDS: tuple[LayerKind, ...] = ("interface", "threading", "core")  # in link order
_LAYERS: dict[LayerKind, re.Pattern[str]] = {
    "interface": re.compile(r"libmkl_(intel|gf)(_i?lp64)?"),  # 32-bit releases have one width, and do not name it
    "threading": re.compile(r"libmkl_(sequential|\w+_thread)"),
    "core": re.compile(CORE),
}
_KERNEL = re.compile(r"libmkl_(vml_)?(def|cmpt|mc\d?|avx\w*|p4\w*|ia)")
_KERNELS_BY_CPU_FLAG = {"avx512f": "avx512", "avx2": "avx2", "avx": "avx", "sse4_2": "mc3"}  # best first
_BESIDE_RT = ("libmkl_scalapack", "libmkl_blacs", "libmkl_cdft", "libmkl_sycl")

INTEL_ROOT = "/opt/intel"
INTEL_ROOT_IN_HOME = "/intel"
SETVARS = f"{INTEL_ROOT}/oneapi/setvars.sh"
# The prefixes of MKL and of the compiler's OpenMP under such a root, in oneAPI and before it.
PREFIXES = ("", "oneapi/*/latest", "oneapi/*/2*", "*/latest", "mkl", "compilers_and_libraries*/linux/*")
LIBRARY_FOLDERS = ("lib", "lib/intel64", "lib/intel64_lin")  # under a prefix; only the first from 2024
FOLDER_OF_32_BIT = "/ia32"
COMPILER_LIBRARY_FOLDER = "linux/compiler/lib/intel64_lin"  # under the compiler's prefix, up to 2023
RUNTIME_FOLDER = "../../../compiler/lib/intel64"  # where libmkl_rt also looks for OpenMP, relative to itself


class Runtime(NamedTuple):
    """What a threading layer runs on."""

    soname: str
    stand_ins: tuple[str, ...] = ()  # the stems of others that have the same functions
    is_declared: bool = False  # the layer names it as a dependency; otherwise someone else must load it

    @property
    def stem(self) -> str:
        return stem(self.soname)

    @property
    def link_flag(self) -> str:
        return "-l" + self.stem.removeprefix("lib")

    @property
    def is_openmp(self) -> bool:
        return self.stem != "libtbb"


INTEL_OPENMP = Runtime("libiomp5.so", ("libomp",))
GNU_OPENMP = Runtime("libgomp.so.1", ("libiomp5", "libomp"))


def runtime_of(layer: str) -> Runtime | None:
    """None for a file that is no threading layer, or that needs none."""
    if stem(layer) == INTEL_THREAD:
        return INTEL_OPENMP
    if stem(layer) == GNU_THREAD:
        return GNU_OPENMP
    if stem(layer) == TBB_THREAD:  # MKL moved to oneTBB in 2021
        return Runtime("libtbb.so.2") if suffix(layer) == ".so" else Runtime("libtbb.so.12", is_declared=True)
    return None


def is_part(file: str) -> bool:
    return posixpath.basename(file).startswith("libmkl_")


def is_behind_rt(file: str) -> bool:
    """Any part but `libmkl_rt`. None of these works alone."""
    return is_part(file) and stem(file) != RT


def is_kernel(file: str) -> bool:
    return bool(_KERNEL.fullmatch(stem(file)))


def is_linked_beside_rt(file: str) -> bool:
    """The cluster and SYCL parts, which `libmkl_rt` does not load."""
    return stem(file).startswith(_BESIDE_RT)


def is_ilp64(file: str) -> bool:
    return stem(file).endswith("_ilp64")


def is_for_intel_fortran(file: str) -> bool:
    return layer_kind(file) == "interface" and stem(file).startswith("libmkl_intel")


def layer_kind(file: str) -> LayerKind | None:
    return next((kind for kind, pattern in _LAYERS.items() if pattern.fullmatch(stem(file))), None)


def interface_layer(*, gfortran: bool, ilp64: bool, bits: int = 64) -> str:
    name = "libmkl_gf" if gfortran else "libmkl_intel"
    if bits == 32:
        return name
    return f"{name}_ilp64" if ilp64 else f"{name}_lp64"


def interface_asked_for(variables: Mapping[str, str], bits: int = 64) -> str:
    """The layer that `libmkl_rt` loads under these variables."""
    asked = variables.get("MKL_INTERFACE_LAYER", "").upper().split(",")
    return interface_layer(gfortran="GNU" in asked, ilp64="ILP64" in asked, bits=bits)


def kernels_for(cpu_flags: Set[str], *, is_intel: bool, vector_math: bool = False) -> list[str]:
    """The ones that the core tries, in order. Only Intel's processors get a tuned one."""
    tuned = [kernel for flag, kernel in _KERNELS_BY_CPU_FLAG.items() if is_intel and flag in cpu_flags]
    start = "libmkl_vml_" if vector_math else "libmkl_"
    return [start + kernel for kernel in (*tuned[:1], "def")]


def suffix(file: str) -> str:
    return ".so" + posixpath.basename(file).partition(".so")[2]


def sibling(file: str, other_stem: str) -> str:
    """Another library of the same release, in the same folder."""
    return posixpath.join(posixpath.dirname(file), other_stem + suffix(file))
