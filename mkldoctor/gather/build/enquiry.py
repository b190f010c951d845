"""State the facts about one link, whoever found out what it lacks: the linker, a log or our own reading."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mkldoctor.atlas.products import stem
from mkldoctor.facts.build import Absent, Build, BuildFact, Input, Kit, Link, Linking, Pointer, Unresolved
from mkldoctor.formats.flags import Line
from mkldoctor.gather.build import settings
from mkldoctor.gather.build.kits import HEADERS, MAIN_LIBRARIES, Kits, family_of_header
from mkldoctor.gather.build.sources import Sources
from mkldoctor.gather.build.toolchain import Toolchain


class Compilation(NamedTuple):
    line: Line
    sources: list[str]


class Need(NamedTuple):
    symbols: tuple[str, ...]
    family: str | None
    referrer: str = ""
    compiled_by: Line | None = None
    is_compiled: bool = True


@dataclass
class Lacks:
    headers: list[tuple[str, str | None, Line]] = field(default_factory=list)  # with who includes each, and how
    libraries: list[Input] = field(default_factory=list)
    wanted_by: str | None = None  # the library that depends on those, if the line does not name them
    needs: list[Need] = field(default_factory=list)


class Outcome(NamedTuple):
    """What is known of a link that has been run."""

    succeeded: bool = False
    dropped: tuple[Input, ...] = ()
    unreachable: tuple[str, ...] = ()


@dataclass(frozen=True)
class Enquiry:
    toolchain: Toolchain
    kits: Kits
    build: Build
    link: Link
    compilations: Sequence[Compilation] = ()  # of the code that calls math libraries
    is_local: bool = True  # a log may come from another machine

    def facts(self, lacks: Lacks, outcome: Outcome | None = None) -> Iterator[BuildFact]:
        """A missing file hides what would fail after it, unless the same switch is behind both."""
        unresolved = [self._unresolved(need, bool(lacks.headers)) for need in _by_cause(lacks.needs)]
        if (switched := [fact for fact in unresolved if fact.switch]) and not self.link.has_family("mkl"):
            yield from switched[:1] if lacks.headers else unresolved
        elif lacks.headers:
            yield self._absent_header(*lacks.headers[0])
        elif lacks.libraries:
            yield self._absent_libraries(lacks.libraries, lacks.wanted_by)
        else:
            yield from unresolved
            if self.link.of_family("mkl", "onednn", "blas"):
                yield self._linking(outcome or Outcome())

    def linked(self, family: str | None) -> Kit | None:
        libraries = self.link.of_family(*(("blas", "mkl") if family == "blas" else (family or "",)))
        return next((self.kits.of_library(one.path) for one in libraries if one.path), None)

    def _unresolved(self, need: Need, lacks_headers: bool) -> Unresolved:
        line = need.compiled_by or next((one.line for one in self.compilations), self.link.line)
        holders = [one for one in self.link.inputs if one.stem and not one.is_system and self._has(one, need)]
        headers = self._headers("mkl", line) if need.family == "blas" else None
        headers = headers or self._headers(need.family, line)
        kits = self._kits(MAIN_LIBRARIES.get(need.family or "", ()), [headers.include or ""] if headers else [])
        return Unresolved(
            self.build,
            self.link,
            need.symbols,
            need.family,
            need.referrer,
            tuple(holders),
            settings.switch(self.build, need.family, line),
            headers,
            self.linked(need.family),
            tuple(kit for kit in kits if self._would_supply(kit, need)),
            lacks_headers,
            self._pointer(line.include_folders) if lacks_headers else None,
            need.is_compiled,
        )

    def _has(self, library: Input, need: Need) -> bool:
        if not library.path and self.linked(library.family):
            return False
        return any(self.toolchain.defines(library, symbol) for symbol in need.symbols[:1])

    def _would_supply(self, kit: Kit, need: Need) -> bool:
        path = kit.file(kit.main) or kit.file("libmkl_intel_lp64")
        library = Input("", stem(path or ""), path, (path or "").endswith(".a"))
        return bool(path) and (not need.symbols or "(" in need.symbols[0] or self._has(library, need))

    def _linking(self, outcome: Outcome) -> Linking:
        family = "mkl" if self.link.of_family("mkl") else "onednn"
        sources = Sources(self.toolchain)
        widths = (sources.width(*compilation) for compilation in self.compilations if family == "mkl")
        headers = (self._headers(family, one.line) for one in self.compilations if one.sources)
        linked = self.linked(family)
        runtime = self.link.lacking_runtime
        runtimes = self._kits([runtime]) if runtime else []
        return Linking(
            self.build,
            self.link,
            linked,
            next(filter(None, headers), None),
            next(filter(None, widths), None),
            next(filter(None, (kit.file(kit.main) for kit in runtimes)), None),
            outcome.dropped,
            outcome.unreachable,
            outcome.succeeded,
        )

    def _absent_header(self, header: str, source: str | None, line: Line) -> Absent:
        family = family_of_header(header) or "blas"
        linked = self.linked(family)
        kits = self._kits(MAIN_LIBRARIES[family], line.include_folders)
        fs = self.toolchain.target.fs
        kits = [kit if fs.is_file(f"{kit.include}/{header}") else kit._replace(include=None) for kit in kits]
        pointer = self._pointer(line.include_folders) if family == "mkl" else None
        return Absent(self.build, self.link, family, header, (), source, pointer, linked, tuple(kits))

    def _absent_libraries(self, libraries: list[Input], wanted_by: str | None) -> Absent:
        family = libraries[0].family or ""
        libraries = [one for one in libraries if (one.family or "") == family]
        searched = self.toolchain.library_folders(self.link.line)
        given = [*self.link.line.library_folders]
        given += (posixpath.dirname(one.word) for one in libraries if one.word.startswith("/"))
        kits = self._kits(["libmkl_rt" if libraries[0].stem.startswith("libmkl_") else libraries[0].stem], given)
        empty = [folder for folder in given if not any(kit.lib == folder for kit in kits)]
        pointer = self._pointer(empty) if family == "mkl" else None
        return Absent(
            self.build,
            self.link,
            family,
            None,
            tuple(libraries),
            wanted_by,
            pointer,
            self.linked(family),
            tuple(kits),
            tuple(searched),
        )

    def _pointer(self, folders: Sequence[str]) -> Pointer | None:
        return settings.pointer(self.toolchain.target.fs, self.build, folders) if self.is_local else None

    def _headers(self, family: str | None, line: Line) -> Kit | None:
        folders = (self.toolchain.header_folder(line, header) for header in HEADERS.get(family or "", ()))
        folder = next(filter(None, folders), None)
        return self.kits.of_headers(family, folder) if family and folder else None

    def _kits(self, mains: Sequence[str], near: Sequence[str] = ()) -> list[Kit]:
        linked = [posixpath.dirname(one.path) for one in self.link.inputs if one.path and one.family]
        return self.kits.everywhere(mains, [*linked, *near, *self.link.line.library_folders], far=self.is_local)


def _by_cause(needs: Sequence[Need]) -> list[Need]:
    """Where MKL's own functions are missing, so are its BLAS functions, and for the same reason."""
    mkl = next((need for need in needs if need.family == "mkl" and "libmkl_" not in need.referrer), None)
    if not mkl:
        return list(needs)
    blas = tuple(symbol for need in needs if need.family == "blas" for symbol in need.symbols)
    return [
        need._replace(symbols=need.symbols + blas) if need is mkl else need for need in needs if need.family != "blas"
    ]
