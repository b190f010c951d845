"""What the OpenMP runtimes say, and what shows that a process has several."""

from __future__ import annotations

from re import Match
from typing import Literal

from mkldoctor.atlas import mkl
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState

patterns = PatternTable()


@frozen
class SecondOpenMp(Message):
    """An OpenMP runtime found another in the process."""

    has_one_cause = True

    runtimes: tuple[str, ...]
    aborted: bool


@patterns.reads(
    "already initialized",
    rf"Initializing (lib{FILE}), but found (?:({FILE})|unknown library) already init",
    "OMP: Error #15: Initializing libiomp5.so, but found libomp.so already initialized.",
)
def _second_runtime(match: Match[str], state: ReaderState) -> Message:
    return SecondOpenMp((match[1], match[2] or "another copy"), aborted=True)


patterns.means(
    SecondOpenMp((), aborted=True),
    "omp: error #15|copies of the openmp",
    r"OMP: Error #15\b|copies of the OpenMP r",
    "OMP: Hint This means that multiple copies of the OpenMP runtime have been linked into the program.",
)
patterns.means(
    SecondOpenMp(("libiomp5", "libomp"), aborted=False),
    "found intel openmp",
    r"Found Intel OpenMP .{0,20}and LLVM",
    "Found Intel OpenMP ('libiomp') and LLVM OpenMP ('libomp') loaded at",
)


@frozen
class ThreadingLayerRefused(Message):
    """MKL's threading layer does not suit the OpenMP runtime that is loaded."""

    runtime: str


@patterns.reads(
    "mkl_threading_layer=intel is",
    rf"MKL_THREADING_LAYER=INTEL is incompatible(?: with ({FILE}))?",
    "Error: mkl-service + Intel(R) MKL: MKL_THREADING_LAYER=INTEL is incompatible with libgomp.so.1 library.",
)
def _threading_layer(match: Match[str], state: ReaderState) -> Message:
    return ThreadingLayerRefused((match[1] or "libgomp").rstrip("."))


patterns.means(
    ThreadingLayerRefused("libgomp"),
    "mkl_threading_layer=gnu",
    r"MUST set .MKL_THREADING_LAYER=GNU",
    'RuntimeError: To use MKL 2018 with Theano you MUST set "MKL_THREADING_LAYER=GNU"',
)


@frozen
class RuntimesListed(Message):
    """By ldd, in load order; or by R's sessionInfo()."""

    names: tuple[str, ...]

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"

    @property
    def is_aside(self) -> bool:
        return True


patterns.means(
    RuntimesListed(("R", mkl.RT)),
    "blas:|lapack:",
    r"^(?:BLAS|LAPACK|BLAS/LAPACK): +\S{1,500}/libmkl_rt",
    "BLAS/LAPACK: /usr/lib/x86_64-linux-gnu/libmkl_rt.so",
)


@patterns.reads(
    "libgomp.so.1 =>|libiomp5.so =>",
    r"\b(lib(?:gomp|iomp5))\.so[.\d]{0,8} => /",
    "libgomp.so.1 => /lib/x86_64-linux-gnu/libgomp.so.1 (0x00007f1c)",
)
def _listed_by_ldd(match: Match[str], state: ReaderState) -> Message:
    return RuntimesListed((match[1],))
