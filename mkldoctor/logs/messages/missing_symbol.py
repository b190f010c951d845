"""What the loader says when a symbol or a symbol version is missing."""

from __future__ import annotations

import re
from collections.abc import Hashable
from re import Match

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.atlas.symbols import family_of
from mkldoctor.formats.demangle import demangle
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState, file_before

patterns = PatternTable()
_AT_A_CALL = re.compile(r"symbol lookup error")
_RUNTIME_OF_VERSION = {"GLIBCXX": "libstdc++.so.6", "CXXABI": "libstdc++.so.6", "GLIBC": "libc.so.6"}


@frozen
class SymbolNotFound(LoadMessage):
    """The loader found no definition of a symbol."""

    symbols: tuple[str, ...]
    family: str | None  # mkl, onednn, blas or openmp
    program: str | None = None  # `PROGRAM: symbol lookup error`
    is_versioned: bool = False  # so the file was linked to a library that had it

    @property
    def symbol(self) -> str:
        return self.symbols[0]

    @property
    def in_mkl_layer(self) -> bool:
        if self.file:
            return mkl.is_part(self.name)
        homes = libraries_with_symbol(self.symbol).get("mkl", ())  # only a layer asks for a private function
        return self.symbol.startswith("mkl_") and bool(homes) and mkl.RT not in homes

    @property
    def between_layers(self) -> bool:
        return self.in_mkl_layer and self.family in ("mkl", "blas")

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*self.symbols, *map(demangle, self.symbols))

    @property
    def is_math(self) -> bool:
        return bool(self.family) or self.in_mkl_layer

    @property
    def variant(self) -> Hashable:
        return self.family, self.in_mkl_layer


@patterns.reads(
    "undefined symbol",
    r"undefined symbol:? +['\"`]?([A-Za-z_][\w$]{0,2000})(?:, version ([\w.]{1,60}))?",
    "ImportError: torch/lib/libtorch_cpu.so: undefined symbol: iJIT_NotifyEvent",
)
def _undefined(match: Match[str], state: ReaderState) -> Message | None:
    if state.symbol or (":" not in match[0] and "_" not in match[1]):  # a linker's, or prose
        return None
    lookup = _AT_A_CALL.search(match.string, max(match.start() - 1100, 0), match.start())
    file = file_before(match, program=bool(lookup and lookup.end() < match.start() - 2))
    program = lookup and file_before(lookup, program=True)
    if listed_by_ldd := re.match(rf"\s+\(({FILE})\)", match.string[match.end() : match.end() + 1100]):
        file = listed_by_ldd[1]
    too_old = missing_version(file, match[2] or "")
    return too_old or SymbolNotFound(file, (match[1],), family_of(match[1]), program, is_versioned=bool(match[2]))


@frozen
class VersionNotFound(LoadMessage):
    """A library lacks a symbol version that another needs."""

    versions: tuple[str, ...]
    library: str  # the copy that lacks them

    @property
    def is_runtime(self) -> bool:
        """One of the compiler's or OpenMP's libraries, of which an environment can have its own copy."""
        product = product_of(self.library)
        return product.key != "glibc" if product else stem(self.library) == "libgcc_s"

    @property
    def names_involved(self) -> tuple[str, ...]:
        return self.versions

    @property
    def is_math(self) -> bool:
        return self.is_runtime or product_of(self.library) is not None

    @property
    def variant(self) -> Hashable:
        return stem(self.library) if self.is_runtime else product_of(self.library)


def missing_version(file: str | None, version: str) -> VersionNotFound | None:
    """For a symbol that is missing only because its runtime is older than this version."""
    library = _RUNTIME_OF_VERSION.get(version.partition("_")[0])
    return VersionNotFound(file, (version,), library) if library and version[-1].isdigit() else None


@patterns.reads(
    "version `|version '|version \"",
    r"version [`'\"]([\w.+-]{1,60})['\"`] not found",
    "./app: /lib64/libgomp.so.1: version `GOMP_5.0' not found (required by ./app)",
)
@patterns.reads(
    ": version ",
    r"version ([A-Z]\w{1,20}_[\d.]{1,12})'? not found",
    "ImportError: /lib64/libstdc++.so.6: version GLIBCXX_3.4.29 not found",
)
def _version_not_found(match: Match[str], state: ReaderState) -> Message | None:
    requester = re.match(r" \(required by ([^)]{1,1000})", match.string[match.end() : match.end() + 1100])
    file = requester[1] if requester else None
    library = file_before(match)
    return VersionNotFound(file, (match[1],), library) if library else missing_version(file, match[1])


@patterns.reads(
    "not defined in file",
    rf"symbol \w{{1,2000}},? version ([\w.]{{1,60}}) not defined in file ({FILE})",
    "./app: symbol GOMP_parallel, version GOMP_4.0 not defined in file libgomp.so.1 with link time reference",
)
def _version_not_defined(match: Match[str], state: ReaderState) -> Message:
    return VersionNotFound(file_before(match), (match[1],), match[2])
