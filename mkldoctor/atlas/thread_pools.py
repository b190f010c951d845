"""The libraries that keep a pool of threads, and the variables that size and bind it."""

from __future__ import annotations

from collections.abc import Iterable

from mkldoctor.atlas.products import product_of, stem

OPENMP_THREADS = "OMP_NUM_THREADS"
# By product. The first that is set wins. TBB reads none.
POOL_VARIABLES: dict[str, tuple[str, ...]] = {
    "intel-openmp": (OPENMP_THREADS,),
    "llvm-openmp": (OPENMP_THREADS,),
    "gnu-openmp": (OPENMP_THREADS,),
    "openblas": ("OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", OPENMP_THREADS),
    "blis": ("BLIS_NUM_THREADS", OPENMP_THREADS),
    "tbb": (),
}
# Libraries that borrow another's pool, and ask it for as many threads as their own variable says.
_BORROWERS = {
    "libmkl_intel_thread": ("MKL_NUM_THREADS", "openmp"),
    "libmkl_gnu_thread": ("MKL_NUM_THREADS", "openmp"),
    "libmklml_intel": ("MKL_NUM_THREADS", "openmp"),
    "libtorch_cpu": ("MKL_NUM_THREADS", "openmp"),
    "omppool": ("NUMBA_NUM_THREADS", "openmp"),
    "tbbpool": ("NUMBA_NUM_THREADS", "tbb"),
}
SIZING_VARIABLES = (
    *dict.fromkeys(name for names in POOL_VARIABLES.values() for name in names),
    *dict.fromkeys(name for name, _ in _BORROWERS.values()),
)
OPENMP_STACK = "OMP_STACKSIZE"
VENDORS_STACKS = ("KMP_STACKSIZE", "GOMP_STACKSIZE")
STACK_VARIABLES = (OPENMP_STACK, *sorted(VENDORS_STACKS))
BINDING_VARIABLES = ("GOMP_CPU_AFFINITY", "KMP_AFFINITY", "KMP_HW_SUBSET", "OMP_PLACES", "OMP_PROC_BIND")


def sizing_variables(pool: str, loaded: Iterable[str]) -> tuple[str, ...]:
    """Those that decide how many threads of this library work, given what else is `loaded`. Earlier ones overrule."""
    product = product_of(pool)
    if not product:
        return ()
    modules = (stem(path).partition(".")[0] for path in loaded)
    borrowers = (_BORROWERS[module] for module in modules if module in _BORROWERS)
    borrowed = (name for name, kind in borrowers if kind in (product.family, product.key))
    return (*dict.fromkeys(borrowed), *POOL_VARIABLES[product.key])


def thread_count(value: str) -> int:
    """What a variable asks for at the outermost level; 0 if it is no number."""
    outermost = value.partition(",")[0].strip()
    return int(outermost) if outermost.isdecimal() and len(outermost) < 9 else 0
