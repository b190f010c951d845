"""The variables that a snapshot records, and which of them change results or speed."""

from __future__ import annotations

import re

from mkldoctor.atlas.framework_switches import (
    ISA_CAPS,
    MXNET_DEBUG,
    STEERING,
    THREAD_COUNTS,
    VARIABLE_PREFIXES,
)
from mkldoctor.atlas.frameworks import LAYER_SWITCHES
from mkldoctor.atlas.thread_pools import SIZING_VARIABLES, STACK_VARIABLES

LOADER_PATHS = ("LD_PRELOAD", "LD_LIBRARY_PATH")
PATH_LISTS = (*LOADER_PATHS, "PYTHONPATH")
THREAD_VARIABLES = tuple(dict.fromkeys((*THREAD_COUNTS, *SIZING_VARIABLES)))
THREADING_VARIABLES = ("MKL_THREADING_LAYER", "MKL_INTERFACE_LAYER", "MKL_SERVICE_FORCE_INTEL")
CPU_LISTS = ("GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_PLACES")
KERNEL_VARIABLES = ISA_CAPS["mkl"]

DEFAULTS = {"MKL_DYNAMIC": "TRUE", "OMP_DYNAMIC": "FALSE", "OMP_NESTED": "FALSE", "KMP_LIBRARY": "THROUGHPUT"}

_SCHEDULING = (
    "GOMP_CPU_AFFINITY",
    "GOMP_SPINCOUNT",
    "KMP_AFFINITY",
    "KMP_BLOCKTIME",
    "KMP_HW_SUBSET",
    "KMP_LIBRARY",
    "MKL_DOMAIN_NUM_THREADS",
    "MKL_DYNAMIC",
    "OMP_DYNAMIC",
    "OMP_MAX_ACTIVE_LEVELS",
    "OMP_NESTED",
    "OMP_PLACES",
    "OMP_PROC_BIND",
    "OMP_SCHEDULE",
    "OMP_THREAD_LIMIT",
    "OMP_WAIT_POLICY",
)
_ARITHMETIC = ("BLIS_ARCH_TYPE", "DNNL_DEFAULT_FPMATH_MODE", "ONEDNN_DEFAULT_FPMATH_MODE", "OPENBLAS_CORETYPE")
_BACK_ENDS = ("FLEXIBLAS", "MKL_DEBUG_CPU_TYPE", *(switch.variable for switch in LAYER_SWITCHES), *MXNET_DEBUG)
# These change results or speed in ways that the loaded files do not show.
TUNING_VARIABLES = frozenset({*STEERING, *_SCHEDULING, *_ARITHMETIC, *_BACK_ENDS}) - set(THREAD_VARIABLES)

_PREFIXES = (*VARIABLE_PREFIXES, "OPENBLAS_", "BLIS_")
_OTHERS = {
    *PATH_LISTS,
    *THREAD_VARIABLES,
    *TUNING_VARIABLES,
    *STACK_VARIABLES,
    "MKLROOT",
    "GLIBC_TUNABLES",
    "LD_BIND_NOW",
}
# The products that read the variables with this prefix.
_READERS = {"MKL_": ("mkl", "mklml"), "OPENBLAS_": ("openblas",), "GOTO_": ("openblas",), "BLIS_": ("blis",)}


def is_recorded(name: str) -> bool:
    return name in _OTHERS or (name.startswith(_PREFIXES) and bool(re.fullmatch("[A-Z0-9_]+", name)))


def readers_of(name: str) -> tuple[str, ...]:
    """The keys of the only products that read it; none if any library may."""
    return next((products for prefix, products in _READERS.items() if name.startswith(prefix)), ())


def entries_of(name: str, value: str) -> list[str]:
    """Those of one of `PATH_LISTS`."""
    return [entry for entry in re.split(r"[:\s]" if name == "LD_PRELOAD" else "[:;]", value) if entry]
