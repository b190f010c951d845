"""The frames of a call stack, and whose code each one is."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from mkldoctor.atlas.products import Product, product_of, stem

# They fault or abort on behalf of whoever called them.
_LANGUAGE_RUNTIMES = re.compile(
    r"lib(c|m|dl|pthread|rt|mvec)(-[\d.]+)?|ld-.*|lib(stdc\+\+|c\+\+|c\+\+abi|gcc_s|unwind|gfortran|quadmath|ffi)"
    r"|lib(ifcore|ifcoremt|intlc|irc|imf|svml)|\[vdso\]"
)
_MPI = re.compile(r"libmpi(ch|fort)?(_\w+)?")
_LINKED_IN = {
    "mkl": re.compile(r"mkl_(blas|lapack|serv|dft|vml|spblas|sparse|pds)_"),
    "onednn": re.compile(r"(dnnl|mkldnn)(::|_)"),
    "openmp": re.compile(r"gomp_|GOMP_|__kmpc?_"),
}
_MAX_SHOWN = 8


class Frame(NamedTuple):
    path: str | None  # None for code that is in no file, such as a JIT compiler's
    address: int  # in its file, inside the instruction that runs or that made the call
    function: str | None = None
    is_guess: bool = False  # found by searching the stack, so it may be left over from an earlier call

    @property
    def file(self) -> str:
        return posixpath.basename(self.path) if self.path else "generated code"

    @property
    def product(self) -> Product | None:
        return product_of(self.path) if self.path else None

    @property
    def family(self) -> str | None:
        """`mkl`, `onednn`, `blas` or `openmp`. A library that is linked in is known by its functions' names."""
        if self.product and self.product.is_math:
            return self.product.family
        return next((family for family, names in _LINKED_IN.items() if names.match(self.function or "")), None)

    @property
    def computes(self) -> bool:
        return self.family in ("mkl", "onednn", "blas")

    @property
    def is_language_runtime(self) -> bool:
        if self.function and self.function.startswith(
            ("std::", "__gnu_cxx::", "__gthread_")
        ):  # templates, compiled into their user
            return True
        return bool(self.path and _LANGUAGE_RUNTIMES.fullmatch(stem(self.path)))

    @property
    def is_mpi(self) -> bool:
        return bool(self.path and _MPI.fullmatch(stem(self.path)))

    @property
    def is_application(self) -> bool:
        """Neither a math library's, nor OpenMP's, nor a language runtime's."""
        return not (self.family or self.is_language_runtime)

    def __str__(self) -> str:
        if not self.path:
            return f"generated code at {self.address:#x}"
        place = f"{self.function} ({self.file})" if self.function else f"{self.file}+{self.address:#x}"
        return f"{place}?" if self.is_guess else place


def outside_runtime(stack: Sequence[Frame]) -> Frame | None:
    """The innermost frame that is not the C library's or a compiler's."""
    return next((frame for frame in stack if not frame.is_language_runtime), None)


def culprit_of(stack: Sequence[Frame]) -> Frame:
    """The code that runs, or that the C library runs for. Kernels that oneDNN and MKL generate count as theirs."""
    in_a_file = outside_runtime([frame for frame in stack if frame.path])
    return in_a_file if in_a_file and in_a_file.computes else outside_runtime(stack) or stack[0]


def outline(stack: Sequence[Frame]) -> list[Frame]:
    """A few frames that tell the story: the innermost ones, and those where control passes to another file."""
    stack = list(takewhile(lambda frame: frame.function != "__libc_start_main", stack))
    kept: list[Frame] = []
    for index, frame in enumerate(stack):
        is_entry = index + 1 == len(stack) or stack[index + 1].path != frame.path
        is_exit = index == 0 or stack[index - 1].path != frame.path
        is_own = frame.function and frame.is_application
        if frame not in kept and (is_exit or (is_entry and frame.function) or (is_own and len(kept) < 4)):
            kept.append(frame)
    while len(kept) > 1 and kept[-1].is_language_runtime:
        kept.pop()
    return kept[:_MAX_SHOWN]


def call_chain(stack: Sequence[Frame]) -> str:
    return ", from ".join(map(str, outline(stack)))
