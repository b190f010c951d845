"""What the user expects to run: a library, or one of its kernels."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from mkldoctor.atlas.products import PRODUCTS
from mkldoctor.errors import InputError
from mkldoctor.formats.verbose import LibraryKey
from mkldoctor.sections import Kernel

LIBRARIES: tuple[LibraryKey, ...] = ("onednn", "mkl")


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
        return any(kernel.library == self.library and re.fullmatch(pattern, kernel.name) for kernel in kernels)

    @property
    def title(self) -> str:
        return PRODUCTS[self.library].title

    @property
    def unmet(self) -> str:
        """How a finding about it starts."""
        anything = "primitive" if self.library == "onednn" else "function"
        return f"no {self.title} {self.kernel or anything} ran"
