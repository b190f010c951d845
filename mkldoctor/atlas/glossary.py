"""What symbols and libraries are for, in words. Where they exist comes from `releases`."""

from __future__ import annotations

import re
from typing import NamedTuple

from mkldoctor.atlas.releases import releases_with_symbol


class FailureHelp(NamedTuple):
    why: tuple[str, ...]
    what_to_do: tuple[str, ...]


_SYMBOLS = {
    r"cblas_gemm_(s8u8s32|s16s16s32)_(pack|compute)\w*": "Part of MKL's packed integer matrix product, which "
    "prepares one operand once for many products. An MKL extension, not standard CBLAS.",
    r"cblas_gemm_s8u8s32\w*": "MKL's integer matrix product: signed by unsigned 8-bit values, summed in 32 bits, as "
    "quantized networks use it. An MKL extension, not standard CBLAS.",
    r"cblas_gemm_\w+": "One of MKL's mixed-precision matrix products; the name lists the types of A, B and C. An MKL "
    "extension, not standard CBLAS.",
    r"cblas_[sdh]gemm_(pack|compute|alloc|free)\w*": "Part of MKL's packed matrix product, which prepares one "
    "operand once for many products.",
    r"(cblas_)?[sdcz]gemm_batch\w*": "Many matrix products in one call.",
    r"(cblas_)?[sdcz]gemm(_|_?64_?)?": "BLAS's general matrix product, C = alpha A B + beta C.",
    r"cblas_\w+": "A function of the C interface to BLAS.",
    r"LAPACKE_\w+": "A function of the C interface to LAPACK, which some distributions ship as a library of its own.",
    r"mkldnn_primitive_desc_query_memory_d": "MKL-DNN 0.x: returns the memory descriptor of a memory primitive "
    "descriptor. Version 1.0 removed memory primitive descriptors, and this function with them.",
    r"mkldnn_\w+": "A function of MKL-DNN's C API. The library became DNNL in 1.1, and later oneDNN; since then "
    "these names are macros at most.",
    r"dnnl_graph_\w+": "A function of oneDNN's graph API.",
    r"dnnl_\w+_desc_init\w*": "Fills in a descriptor in oneDNN 1 and 2. Version 3 creates primitive descriptors "
    "directly.",
    r"dnnl_\w+": "A function of oneDNN's C API.",
    r"iJIT_\w+": "A hook through which generated code reports itself to the VTune profiler. MKL used to export it as "
    "a side effect.",
    r"__kmpc_\w+": "An entry point of Intel's and LLVM's OpenMP runtime, called by compiled parallel code. libgomp "
    "has none.",
    r"GOMP_\w+": "An entry point of GCC's OpenMP runtime, called by compiled parallel code.",
    r"omp_\w+": "A function of the OpenMP API.",
    r"mkl_(blas|lapack|serv|sparse|spblas|vml|dft|pds)_\w+": "A function of MKL. Most of those with this prefix are "
    "private, between its own layers.",
    r"Dfti\w+": "A function of MKL's Fourier transforms.",
    r"v[msdcz]{1,2}[A-Z]\w+|vsl\w+": "A function of MKL's vector mathematics or statistics.",
}
_FAMILIES = {
    "mkl": "A function of MKL.",
    "blas": "A BLAS or LAPACK routine.",
    "onednn": "Part of oneDNN.",
    "openmp": "Part of an OpenMP runtime.",
}

_LIBRARIES = {
    r"libmkl_rt": "MKL's single dynamic library. At the first call it loads an interface layer, a threading layer "
    "and the core.",
    r"libmkl_core": "MKL's core layer. It opens a kernel library for the CPU at run time.",
    r"libmkl_\w+_ilp64": "An MKL layer for callers that pass 64-bit integers.",
    r"libmkl_\w+_lp64": "An MKL layer for callers that pass 32-bit integers, as most do.",
    r"libmkl_intel_thread": "MKL's threading layer for Intel OpenMP. It needs libiomp5.so, and does not declare it.",
    r"libmkl_gnu_thread": "MKL's threading layer for GNU OpenMP. It needs libgomp.so.1, and does not declare it.",
    r"libmkl_tbb_thread": "MKL's threading layer for TBB.",
    r"libmkl_sequential": "MKL's threading layer that uses one thread and needs no OpenMP.",
    r"libmkl_\w+": "A part of MKL that it opens at run time, by CPU or by function. Nothing links to it, so bundlers "
    "miss it.",
    r"libmklml_\w+": "MKLML, a cut-down MKL that old MKL-DNN, MXNet and Paddle builds download. No `mkl` package has "
    "it.",
    r"libmkldnn|libdnnl": "oneDNN (MKL-DNN before 1.1), Intel's library of neural network operations. It is no part "
    "of MKL.",
    r"libiomp5": "Intel's OpenMP runtime. It comes with the compiler or `intel-openmp`, not in MKL's own folder.",
    r"libomp": "LLVM's OpenMP runtime, a close relative of Intel's. A process may hold only one of the two.",
    r"libgomp": "GCC's OpenMP runtime. Slim container images leave it out.",
    r"libopenblas.*": "OpenBLAS: BLAS and LAPACK, without MKL's extensions.",
    r"libc?blas|liblapacke?": "The standard name for whichever BLAS or LAPACK is installed; often a link to OpenBLAS "
    "or MKL.",
}

_CHECK = "`mkldoctor check` names the cause on this machine; give it the program or library that fails."
FAILURE_HELP = {
    "mkl": FailureHelp(
        (
            "A build defined -DUSE_MKL (or oneDNN's _DNNL_USE_MKL), which turns MKL calls on, and did not link MKL.",
            "An older MKL or MKLML than the headers is loaded, or a newer one that dropped the function.",
            "OpenBLAS or another BLAS is linked or installed in MKL's place.",
        ),
        ("Link -lmkl_rt from a release that has it, or rebuild without -DUSE_MKL.", _CHECK),
    ),
    "blas": FailureHelp(
        ("No BLAS or LAPACK is linked.", "The distribution ships the C interface separately (libcblas, liblapacke)."),
        ("Link -lopenblas, -lmkl_rt, or -lcblas and -llapacke, and rebuild.", _CHECK),
    ),
    "onednn": FailureHelp(
        (
            "Another copy of the library, under the same name, is loaded in place of the one the program was built "
            "with.",
            "The headers and the library are from different API generations: 0.x, 1.0, 1.1 to 2.x, or 3.",
        ),
        (
            "Let the matching copy come first on the search path, or build with the version that the project pins.",
            _CHECK,
        ),
    ),
    "openmp": FailureHelp(
        (
            "MKL's threading layer is linked without its OpenMP runtime.",
            "-fopenmp was given to compile but not to link.",
            "An older runtime is loaded.",
        ),
        ("Pair mkl_intel_thread with -liomp5 and mkl_gnu_thread with -lgomp.", _CHECK),
    ),
}
LIBRARY_FAILURE_HELP = FailureHelp(
    (
        "It is installed where the loader does not look.",
        "Another generation is installed, under another suffix.",
        "It is not installed.",
    ),
    (
        "Record its folder with -Wl,-rpath or name it in LD_LIBRARY_PATH, or pin a release that has this very name.",
        _CHECK,
    ),
)

# Renamed by more than the prefix. The rest follow from the patterns in `successors`.
_RENAMED = {
    "mkldnn_primitive_desc_query_memory_d": "mkldnn_primitive_desc_query_md",
    "mkldnn_primitive_desc_query_pd": "mkldnn_primitive_desc_query_md",
    "mkldnn_memory_desc_init": "mkldnn_memory_desc_init_by_tag",
    "mkldnn_memory_primitive_desc_get_size": "mkldnn_memory_desc_get_size",
    "mkldnn_memory_primitive_desc_equal": "mkldnn_memory_desc_equal",
    "mkldnn_stream_submit": "mkldnn_primitive_execute",
    "mkldnn_verbose_set": "mkldnn_set_verbose",
}
_RENAMINGS = (
    (r"^mkldnn_", "dnnl_"),
    (r"memory_desc_init_by_", "memory_desc_create_with_"),
    (r"(_v\d)?(_forward|_backward\w*)?_desc_init(_v\d)?$", r"\2_primitive_desc_create"),
)


def describe_symbol(name: str, family: str) -> str:
    return next(
        (text for pattern, text in _SYMBOLS.items() if re.fullmatch(pattern, name, re.I * name.isupper())),
        _FAMILIES[family],
    )


def describe_library(library_stem: str) -> str | None:
    return next((text for pattern, text in _LIBRARIES.items() if re.fullmatch(pattern, library_stem)), None)


def successors(name: str) -> list[str]:
    """What a oneDNN function is called in each later API, as far as the atlas has such a name."""
    later = [_RENAMED.get(name, name)]
    for pattern, replacement in _RENAMINGS:
        later.append(re.sub(pattern, replacement, later[-1]))
    return [other for other in dict.fromkeys(later) if other != name and releases_with_symbol(other, "onednn")]
