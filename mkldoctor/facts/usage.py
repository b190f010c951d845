"""What ran, summed up from verbose output."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from mkldoctor.atlas.products import PRODUCTS
from mkldoctor.errors import InputError
from mkldoctor.formats.verbose import LibraryKey

LIBRARIES: tuple[LibraryKey, ...] = ("onednn", "mkl")
_REFERENCE = re.compile(r"(?:^|[:+])ref(?:[:_+]|$)")
# These are called `ref` even on their fast path, because they hand the work to other kernels.
_DELEGATING = ("rnn", "concat", "sum", "reorder")


class Kernel(NamedTuple):
    """All calls of one oneDNN primitive in one implementation, or of one MKL function."""

    library: LibraryKey
    name: str
    implementation: str
    calls: int
    milliseconds: float

    @property
    def is_reference(self) -> bool:
        return bool(_REFERENCE.search(self.implementation)) and self.name not in _DELEGATING

    @property
    def is_incidental(self) -> bool:
        """A framework reaches these even with its oneDNN operators switched off."""
        return self.name in ("gemm_api", "reorder")


class Usage(NamedTuple):
    """What one library did. Whatever its output did not say is None."""

    library: LibraryKey
    version: str | None
    isa: str | None
    threading: str | None
    threads: int | None
    calls: int
    untimed_calls: int  # their lines were torn
    milliseconds: float
    reorder_share: float  # of the time, from 0 to 1
    reference_share: float
    kernels: tuple[Kernel, ...]  # slowest first

    @property
    def title(self) -> str:
        return PRODUCTS[self.library].titled(self.version)


class Expectation(NamedTuple):
    library: LibraryKey
    kernel: str | None = None

    @classmethod
    def parse(cls, text: str) -> Expectation:
        name, colon, kernel = text.lower().partition(":")
        library = next((key for key in LIBRARIES if key == name), None)
        if not library or (colon and not re.fullmatch(r"\w+", kernel, re.A)):
            raise InputError(repr(text), "not onednn or mkl, or one with a kernel, such as onednn:convolution")
        return cls(library, kernel.removeprefix("cblas_") or None)

    def is_met_by(self, kernels: Iterable[Kernel]) -> bool:
        """`pooling` is met by `pooling_v2`, `sgemm` by `sgemm_batch`, and `gemm` by MKL's in any precision."""
        prefix = "(cblas_)?[sdcz]?" if self.library == "mkl" else ""
        pattern = rf"{prefix}{self.kernel}(_\w+)?" if self.kernel else ".*"
        return any(one.library == self.library and re.fullmatch(pattern, one.name) for one in kernels)

    @property
    def title(self) -> str:
        return PRODUCTS[self.library].title

    @property
    def unmet(self) -> str:
        """How a finding about it starts."""
        anything = "primitive" if self.library == "onednn" else "function"
        return f"no {self.title} {self.kernel or anything} ran"
