"""Whose symbol a name is."""

from __future__ import annotations

import re

from mkldoctor.atlas.products import PRODUCTS
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.formats.demangle import outermost_name

_BY_NAME = {
    "onednn": re.compile(r"(dnnl|mkldnn|ideep)(_|$)"),
    "openmp": re.compile(r"(omp|ompc|kmp|kmpc|__kmpc?|GOMP|GOACC)_"),
    "mkl": re.compile(r"(mkl|MKL)(_|$)|Dfti[A-Z]|iJIT_"),
}
_BLAS_NAME = re.compile(r"(scipy_)?(cblas|LAPACKE|openblas)_")
_IN_SCIPY_OPENBLAS = re.compile(r"scipy_([a-z\d]+_(64_)?)")  # the OpenBLAS of NumPy's and SciPy's wheels
# Names that a math library exports but that belong to another project, or to everybody.
_BORROWED = re.compile(r"fftw|[dsl]fftw|r?fftwnd|i_(m|c|re)alloc|i_free|_|acc_|pthread_")
_BORROWS_LIBM = "libmkl_ao_worker"  # a Xeon Phi helper of MKL 2018, which exports `sqrt` and `cos`


def family_of(symbol: str) -> str | None:
    """`mkl` if only MKL has it, `blas` if any BLAS or LAPACK may, `onednn`, `openmp`, or None."""
    name = outermost_name(symbol) or symbol
    if (renamed := _IN_SCIPY_OPENBLAS.fullmatch(name)) and family_of(renamed[1]) == "blas":
        return "blas"
    fortran = [name.lower().rstrip("_") + "_"] if name.rstrip("_").isalnum() else []  # DGEMM is MKL's dgemm_
    if name.endswith("_64_"):  # OpenBLAS and the reference BLAS give their 64-bit builds this suffix too
        fortran = [name.removesuffix("64_")]
    homes = (
        product
        for spelling in (name, *fortran)
        if libraries_with_symbol(name)
        for product in libraries_with_symbol(spelling)
    )
    families = {PRODUCTS[product].family for product in homes}
    if "blas" in families and not _BORROWED.match(name):
        return "blas"
    if family := next((family for family, pattern in _BY_NAME.items() if pattern.match(name)), None):
        return family
    if name == "oneapi":
        return "mkl" if "mkl" in symbol else None
    is_own = set(libraries_with_symbol(name).get("mkl", ())) != {_BORROWS_LIBM}
    if "mkl" in families and name == symbol and is_own and not _BORROWED.match(name):
        return "mkl"
    return "blas" if _BLAS_NAME.match(name) else None


def lost_c_linkage(symbol: str) -> str | None:
    """The C function behind a name that C++ mangled because its header had no `extern "C"`."""
    name = outermost_name(symbol)
    is_function = name and symbol.startswith((f"{name}(", f"_Z{len(name)}{name}"))
    return name if is_function and libraries_with_symbol(name) else None
