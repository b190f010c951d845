"""MKL's libraries, the runtimes that they need, and its folders, release by release.

A program links either `libmkl_rt` or three layers: an interface, a threading layer and the core. The core opens a
kernel for the CPU. Functions here take a path, a file name or a stem. What tells the releases apart is a file's suffix:
`.so` up to 2020, `.so.1` in 2021, `.so.2` from 2022 to 2025, and `.so.3` from 2026. Where that is too
coarse they take a `release`, such as `(2024, 2)`; an empty one counts as the newest.

How the variables are read is not as the manual says. `tools/agreement/mkl_releases.py` holds it to real releases.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping, Set
from functools import lru_cache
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
SCALAPACK = "libmkl_scalapack_lp64"
FORTRAN_95 = ("libmkl_blas95_lp64", "libmkl_lapack95_lp64")  # archives, compiled by Intel Fortran
KMP_STEMS = ("libiomp5", "libomp")  # Intel's and LLVM's OpenMP, which are one runtime

COMPLEX_RESULTS = {b"cdotc_", b"cdotu_", b"zdotc_", b"zdotu_"}  # which compilers return in different ways
REAL_RESULT = re.compile(r"sdot|sdsdot|sc?(nrm2|asum)|slamch|slapy[23]|[sc]lan[a-z]{2}")  # functions of type REAL
Mpi = Literal["openmpi", "intelmpi"]  # as in the names of the BLACS libraries
MPI_TITLES: dict[Mpi, str] = {"openmpi": "Open MPI", "intelmpi": "Intel MPI or MPICH"}
# By the value of MKL_THREADING_LAYER.
THREADING_LAYERS = {
    "INTEL": INTEL_THREAD,
    "GNU": GNU_THREAD,
    "SEQUENTIAL": SEQUENTIAL,
    "TBB": TBB_THREAD,
    "PGI": "libmkl_pgi_thread",
}
INTERFACE_WORDS = ("LP64", "ILP64", "GNU")  # of MKL_INTERFACE_LAYER
NO_PGI_FROM = (2025,)
NO_SSSE3_AND_AVX_KERNELS_FROM = (2024,)
RETIRED_BRANCHES = ("SSE3", "SSSE3", "SSE4_1", "AVX")
NO_RETIRED_BRANCHES_FROM = (2026,)  # until then, each falls to the next lower one that has a kernel
STRICT_BRANCHES_FROM = (2019, 3)  # MKL_CBWR=AVX2,STRICT
SEES_LIBGOMP_FROM = (2022, 1)  # libmkl_rt then uses a libgomp that is loaded, even if it is told INTEL
ONE_TBB_FROM = (2021,)
IGNORES_CPU_TYPE_FROM = (2020, 1)  # MKL_DEBUG_CPU_TYPE

LayerKind = Literal["interface", "threading", "core"]
LAYER_KINDS: tuple[LayerKind, ...] = ("interface", "threading", "core")  # in link order
_LAYERS: dict[LayerKind, re.Pattern[str]] = {
    "interface": re.compile(r"libmkl_(intel|gf)(_i?lp64)?"),  # 32-bit releases have one width, and do not name it
    "threading": re.compile(r"libmkl_(sequential|\w+_thread)"),
    "core": re.compile(CORE),
}
_KERNEL = re.compile(r"libmkl_(vml_)?(def|cmpt|mc\d?|avx\w*|p4\w*|ia)")
# Each kernel with the flag that it needs of the CPU, best first.
_TUNED_KERNELS = {"avx512": "avx512f", "avx2": "avx2", "avx": "avx", "mc3": "sse4_2", "mc": "ssse3"}
# By the values of MKL_CBWR and MKL_ENABLE_INSTRUCTIONS.
_KERNELS_BY_INSTRUCTIONS = {"SSE4_2": "mc3", "AVX": "avx", "AVX2": "avx2", "AVX512": "avx512", "AVX512_E1": "avx512"}
_KERNELS_BY_BRANCH = {"SSE2": "def", "SSE3": "def", "SSSE3": "mc", "SSE4_1": "mc", **_KERNELS_BY_INSTRUCTIONS}
_LONGEST_LAYER_VALUE = 31
_RETIRED_LIBRARY = re.compile(r"libguide(40)?|libmkl(_(em64t|ia32|ipf|lapack(32|64)?|solver\w*))?")
_OPTIONAL = re.compile(r"libmkl_(blas95|lapack95|blacs|scalapack|cdft|sycl)\w*|libmkl_(intel|gf)")
_MODULES_IN_OTHER_FILES = {"mkl_dft_type": "mkl_dfti", "mkl_vsl_type": "mkl_vsl", "mkl_df_type": "mkl_df"}
_BESIDE_RT = ("libmkl_scalapack", "libmkl_blacs", "libmkl_cdft", "libmkl_sycl")

INTEL_ROOT = "/opt/intel"
INTEL_ROOT_IN_HOME = "/intel"
SETVARS = f"{INTEL_ROOT}/oneapi/setvars.sh"
# The prefixes of MKL and of the compiler's OpenMP under such a root, in oneAPI and before it.
PREFIXES = ("", "oneapi/*/latest", "oneapi/*/2*", "*/latest", "mkl", "compilers_and_libraries*/linux/*")
LIBRARY_FOLDERS = ("lib", "lib/intel64", "lib/intel64_lin")  # under a prefix; only the first from 2024
FOLDER_OF_32_BIT = "/ia32"
COMPILER_LIBRARY_FOLDER = "linux/compiler/lib/intel64_lin"  # under the compiler's prefix, up to 2023
FFTW_FOLDER = "fftw"  # under that of the headers
MODULE_FOLDERS = ("mkl/intel64", "intel64")  # of Intel Fortran, under that of the headers; the first from 2024
# Where OpenMP and TBB are, under the folder that holds Intel's products.
RUNTIME_FOLDERS = (
    "compiler/*/lib",
    f"compiler/*/{COMPILER_LIBRARY_FOLDER}",
    "compiler/lib/intel64",
    "tbb/*/lib",
    "tbb/*/lib/intel64/gcc*",
    "tbb/lib/intel64/gcc*",
)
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
GNU_OPENMP = Runtime("libgomp.so.1", KMP_STEMS)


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


def is_retired_library(file: str) -> bool:
    """A name that went with MKL 10. `libguide` was its OpenMP."""
    return bool(_RETIRED_LIBRARY.fullmatch(stem(file)))


def is_optional(file: str) -> bool:
    """A part that only some installs have: for Fortran 95, clusters, SYCL or 32-bit programs."""
    return bool(_OPTIONAL.fullmatch(stem(file)))


def is_blacs(file: str) -> bool:
    """The part that calls MPI. There is one for each MPI, and any of them links."""
    return stem(file).startswith("libmkl_blacs")


def blacs(mpi: Mpi, ilp64: bool) -> str:
    return of_width(f"libmkl_blacs_{mpi}_lp64", ilp64)


def mpi_of_blacs(file: str) -> Mpi | None:
    return next((mpi for mpi in MPI_TITLES if stem(file).startswith(f"libmkl_blacs_{mpi}_")), None)


def of_width(file: str, ilp64: bool) -> str:
    """The stem of the same part for 64-bit or 32-bit integers. A part that serves both keeps its own."""
    return re.sub(r"_i?lp64$", "_ilp64" if ilp64 else "_lp64", stem(file))


def is_ilp64(file: str) -> bool:
    return stem(file).endswith("_ilp64")


def is_for_intel_fortran(file: str) -> bool:
    return layer_kind(file) == "interface" and stem(file).startswith("libmkl_intel")


@lru_cache(maxsize=4096)
def layer_kind(file: str) -> LayerKind | None:
    return next((kind for kind, pattern in _LAYERS.items() if pattern.fullmatch(stem(file))), None)


def interface_layer(*, gfortran: bool, ilp64: bool, bits: int = 64) -> str:
    name = "libmkl_gf" if gfortran else "libmkl_intel"
    if bits == 32:
        return name
    return f"{name}_ilp64" if ilp64 else f"{name}_lp64"


def layer_words(value: str) -> list[str]:
    """What `libmkl_rt` reads of a layer's variable: the first run without a space or a quote, cut at commas.

    A word counts in capitals or in small letters, and is given in capitals. One that mixes them is left as it is.
    """
    first = re.search(r"[^ '\"]+", value)
    if not first or len(value) > _LONGEST_LAYER_VALUE:
        return []
    return [word.upper() if word.islower() else word for word in first[0].split(",")]


def threading_asked_for(variables: Mapping[str, str], release: tuple[int, ...] = ()) -> str | None:
    """A key of `THREADING_LAYERS`, or None if the release finds none in these variables."""
    match layer_words(variables.get("MKL_THREADING_LAYER", "")):
        case ["SEQ"]:
            return "SEQUENTIAL"
        case ["PGI"] if is_from(release, NO_PGI_FROM):
            return None
        case [word] if word in THREADING_LAYERS:
            return word
    return None


def interface_asked_for(variables: Mapping[str, str], bits: int = 64) -> str:
    """The layer that `libmkl_rt` loads under these variables."""
    asked = layer_words(variables.get("MKL_INTERFACE_LAYER", ""))
    return interface_layer(gfortran="GNU" in asked, ilp64="ILP64" in asked, bits=bits)


def branch_asked_for(variables: Mapping[str, str], release: tuple[int, ...] = ()) -> str | None:
    """The code branch that MKL_CBWR names. Unlike a layer, it must be in capitals, with nothing around it."""
    branch = variables.get("MKL_CBWR", "").removeprefix("BRANCH=")
    if is_from(release, STRICT_BRANCHES_FROM):
        branch = re.sub(r", *STRICT\Z", "", branch)
    is_known = branch == "COMPATIBLE" or branch in _KERNELS_BY_BRANCH
    return branch if is_known and not _is_retired(branch, release) else None


def kernel_of_branch(branch: str, release: tuple[int, ...] = (), *, vector_math: bool = False) -> str:
    """The one that serves a code branch, on a processor that can take that branch."""
    if branch == "COMPATIBLE":
        return _kernel_stem("cmpt" if vector_math else "def", vector_math)
    return _kernel_stem(_still_shipped(_KERNELS_BY_BRANCH[branch], release), vector_math)


def kernels_for(
    cpu_flags: Set[str],
    *,
    is_intel: bool,
    vector_math: bool = False,
    variables: Mapping[str, str] | None = None,
    release: tuple[int, ...] = (),
) -> list[str]:
    """The ones that the core tries, in order. Only Intel's processors get a tuned one, and a branch has no fallback."""
    variables = variables or {}
    usable = [kernel for kernel, flag in _TUNED_KERNELS.items() if flag in cpu_flags] + ["def"] if is_intel else []
    instructions = variables.get("MKL_ENABLE_INSTRUCTIONS", "")
    cap = _KERNELS_BY_INSTRUCTIONS.get(instructions)
    if cap in usable and not _is_retired(instructions, release):
        usable = usable[usable.index(cap) :]
    branch = branch_asked_for(variables, release)
    if branch and (branch == "COMPATIBLE" or _KERNELS_BY_BRANCH[branch] in usable):
        return [kernel_of_branch(branch, release, vector_math=vector_math)]
    best = _still_shipped(usable[0], release) if usable else "def"
    return [_kernel_stem(kernel, vector_math) for kernel in dict.fromkeys([best, "def"])]


def _is_retired(branch: str, release: tuple[int, ...]) -> bool:
    return branch in RETIRED_BRANCHES and is_from(release, NO_RETIRED_BRANCHES_FROM)


def _still_shipped(kernel: str, release: tuple[int, ...]) -> str:
    if is_from(release, NO_SSSE3_AND_AVX_KERNELS_FROM):
        return {"avx": "mc3", "mc": "def"}.get(kernel, kernel)
    return kernel


def _kernel_stem(kernel: str, vector_math: bool) -> str:
    return f"libmkl_vml_{kernel}" if vector_math else f"libmkl_{kernel}"


def is_from(release: tuple[int, ...], first: tuple[int, ...]) -> bool:
    return not release or release >= first


def suffix(file: str) -> str:
    return ".so" + posixpath.basename(file).partition(".so")[2]


def sibling(file: str, other_stem: str) -> str:
    """Another library of the same release, in the same folder."""
    return posixpath.join(posixpath.dirname(file), other_stem + suffix(file))


def source_of_module(module: str) -> str:
    """`mkl_dfti.f90` for `mkl_dfti.mod`, and for `mkl_dft_type.mod`, which that file holds too."""
    name = module.lower().removesuffix(".mod")
    return f"{_MODULES_IN_OTHER_FILES.get(name, name)}.f90"
