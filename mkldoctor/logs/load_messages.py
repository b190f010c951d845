"""What the dynamic loader, and MKL's own, say when a library does not load."""

from __future__ import annotations

import posixpath
from dataclasses import dataclass
from typing import Literal

from mkldoctor.atlas.products import MKL_KERNEL, Product, product_of, stem
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.elf.demangle import demangle
from mkldoctor.logs.message import Message


@dataclass(frozen=True)
class LoadMessage(Message):
    file: str | None  # the program or library that the message is about, if it says

    @property
    def name(self) -> str:
        return posixpath.basename(self.file or "")

    @property
    def who(self) -> str:
        """The start of a summary: `libmxnet.so`, `faiss`, `the program`."""
        return self.name or next(iter(self.clues.packages), "the program")

    @property
    def keywords(self) -> tuple[str, ...]:
        """A live finding that names one of these is about the same failure."""
        return (self.name,) if self.name else ()


@dataclass(frozen=True)
class LibraryNotOpened(LoadMessage):
    names: tuple[str, ...]  # all of one product
    linker: str | None = None  # ld's `needed by ..., not found`

    @property
    def soname(self) -> str:
        return posixpath.basename(self.names[0])

    @property
    def product(self) -> Product | None:
        return product_of(self.soname)

    @property
    def severity(self) -> Literal["error", "info"]:
        return "info" if "Could not load dynamic library" in self.line else "error"  # TensorFlow goes on without it

    @property
    def is_renamed(self) -> bool:
        """A wheel's private copy, such as `libgomp-a34b3233.so.1`."""
        return stem(self.soname) != self.soname.partition(".so")[0] and ".so" in self.soname

    @property
    def keywords(self) -> tuple[str, ...]:
        return tuple(map(posixpath.basename, self.names))


@dataclass(frozen=True)
class SymbolNotFound(LoadMessage):
    symbols: tuple[str, ...]
    family: str | None  # mkl, onednn, blas or openmp
    program: str | None = None  # `PROGRAM: symbol lookup error`

    @property
    def symbol(self) -> str:
        return self.symbols[0]

    @property
    def in_mkl_layer(self) -> bool:
        if self.file:
            return self.name.startswith("libmkl_")
        homes = libraries_with_symbol(self.symbol).get("mkl", ())  # only a layer asks for a private function
        return self.symbol.startswith("mkl_") and bool(homes) and "libmkl_rt" not in homes

    @property
    def between_layers(self) -> bool:
        return self.in_mkl_layer and self.family in ("mkl", "blas")

    @property
    def keywords(self) -> tuple[str, ...]:
        return (*self.symbols, *map(demangle, self.symbols))


@dataclass(frozen=True)
class VersionNotFound(LoadMessage):
    versions: tuple[str, ...]
    library: str  # the copy that lacks them

    @property
    def is_runtime(self) -> bool:
        """One of the compiler's or OpenMP's libraries, of which an environment can have its own copy."""
        product = product_of(self.library)
        return product.key != "glibc" if product else stem(self.library) == "libgcc_s"

    @property
    def keywords(self) -> tuple[str, ...]:
        return self.versions


@dataclass(frozen=True)
class MklCannotLoad(LoadMessage):
    """`file` is the path that MKL tried, where it says."""

    names: tuple[str, ...]

    @property
    def wants_kernel(self) -> bool:
        return not self.names or any(MKL_KERNEL.fullmatch(stem(name)) for name in self.names)

    @property
    def wants_layer(self) -> bool:
        return not self.wants_kernel and self.names[0].startswith("libmkl_")

    @property
    def keywords(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True)
class NotALibrary(LoadMessage):
    reason: str  # `file too short`, `invalid ELF header`


@dataclass(frozen=True)
class WrongMachine(LoadMessage):
    bits: int | None = None  # the file's, if only its class is wrong


@dataclass(frozen=True)
class NeedsGlibc(LoadMessage):
    lacking: tuple[str, ...]


@dataclass(frozen=True)
class PreloadRefused(LoadMessage):
    source: str  # LD_PRELOAD or /etc/ld.so.preload
    reason: str


@dataclass(frozen=True)
class StackRefused(LoadMessage):
    by_policy: bool


@dataclass(frozen=True)
class StaticTlsSpent(LoadMessage):
    pass
