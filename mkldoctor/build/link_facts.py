"""The facts about one link, from problems that the linker, a log or our own reading found."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build import settings
from mkldoctor.build.callers import Compilation as Compilation
from mkldoctor.build.callers import reader_for
from mkldoctor.build.cxx_runtime import cxx_shortfall
from mkldoctor.build.facts import BuildFact, MathLink, MissingBuildFiles, MklFolderHint, UndefinedSymbols
from mkldoctor.build.linked_blas import other_blas
from mkldoctor.build.model import Build, Link, LinkInput, Sdk
from mkldoctor.build.sdks import HEADERS, MAIN_LIBRARIES, SdkFinder, family_of_header
from mkldoctor.build.stand_ins import stand_in
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.discovery.files import refused_so_far, unlistable
from mkldoctor.discovery.machine_setup import read_setup
from mkldoctor.errors import InputError
from mkldoctor.formats.flags import CommandLine
from mkldoctor.frozen import frozen
from mkldoctor.target.environment import is_environment

MAX_COMPILATIONS = 20  # enough to learn a build's headers and integer width


class SymbolNeed(NamedTuple):
    symbols: tuple[str, ...]
    family: str | None
    referrer: str = ""
    compiled_by: CommandLine | None = None
    is_compiled: bool = True


@dataclass
class LinkProblems:
    headers: list[tuple[str, str | None, CommandLine]] = field(default_factory=list)  # with who includes each, and how
    libraries: list[LinkInput] = field(default_factory=list)
    wanted_by: str | None = None  # the library that depends on those, if the line does not name them
    needs: list[SymbolNeed] = field(default_factory=list)
    errors: str = ""  # as the compiler printed them, where we ran it


class LinkResult(NamedTuple):
    """What is known of a link that has been run."""

    succeeded: bool = False
    dropped: tuple[LinkInput, ...] = ()
    unreachable: tuple[str, ...] = ()


@frozen
class LinkFacts:
    toolchain: Toolchain
    sdks: SdkFinder
    build: Build
    link: Link
    compilations: Sequence[Compilation] = ()  # of the code that calls math libraries
    is_local: bool = True  # a log may come from another machine

    def facts(self, problems: LinkProblems, outcome: LinkResult | None = None) -> Iterator[BuildFact]:
        """A missing file hides what would fail after it, unless the same switch is behind both."""
        unresolved = [self._unresolved(need, bool(problems.headers)) for need in _by_cause(problems.needs)]
        may_stand_in = problems.errors or self.link.line.mkl_option
        if may_stand_in and (found := stand_in(self.sdks, self.build, self.link_with_callers, problems.errors)):
            yield found
        elif (switched := [fact for fact in unresolved if fact.switch]) and not self.link.has_family("mkl"):
            yield from switched[:1] if problems.headers else unresolved
        elif problems.headers:
            yield self._absent_header(*problems.headers[0])
        elif problems.libraries:
            yield self._absent_libraries(problems.libraries, problems.wanted_by)
        else:
            yield from unresolved
            if self.link.of_family("mkl", "onednn", "blas"):
                yield self._linking(outcome or LinkResult())

    def linked(self, family: str | None) -> Sdk | None:
        libraries = self.link.of_family(*(("blas", "mkl") if family == "blas" else (family or "",)))
        return next((self.sdks.of_library(library.path) for library in libraries if library.path), None)

    @cached_property
    def link_with_callers(self) -> Link:
        reader = reader_for(self.toolchain)
        return self.link._replace(callers=reader.callers(self.link, self.compilations))

    @cached_property
    def _linked_families(self) -> set[str | None]:
        return set(filter(self.linked, {library.family for library in self.link.inputs}))

    def _unresolved(self, need: SymbolNeed, lacks_headers: bool) -> UndefinedSymbols:
        line = need.compiled_by or next((compilation.line for compilation in self.compilations), self.link.line)
        holders = [item for item in self.link.inputs if item.stem and not item.is_system and self._has(item, need)]
        headers = self._headers("mkl", line) if need.family == "blas" else None
        headers = headers or self._headers(need.family, line)
        sdks = self._sdks(MAIN_LIBRARIES.get(need.family or "", ()), [headers.include or ""] if headers else [])
        mains = filter(None, (sdk.file(sdk.main) for sdk in sdks))
        return UndefinedSymbols(
            self.build,
            self.link_with_callers if need.family in ("mkl", "blas") else self.link,
            need.symbols,
            need.family,
            need.referrer,
            tuple(holders),
            settings.switch(self.build, need.family, line),
            headers,
            self.linked(need.family),
            tuple(sdk for sdk in sdks if self._would_supply(sdk, need)),
            lacks_headers,
            self._hint(line.include_folders) if lacks_headers else None,
            need.is_compiled,
            tuple(filter(None, (cxx_shortfall(self.toolchain, self.link, [path]) for path in mains))),
        )

    def _has(self, library: LinkInput, need: SymbolNeed) -> bool:
        if not library.path and library.family in self._linked_families:
            return False
        return any(self.toolchain.defines(library, symbol) for symbol in need.symbols[:1])

    def _would_supply(self, sdk: Sdk, need: SymbolNeed) -> bool:
        path = sdk.file(sdk.main) or sdk.file(mkl.INTEL_LP64)
        library = LinkInput("", stem(path or ""), path, (path or "").endswith(".a"))
        return bool(path) and (not need.symbols or "(" in need.symbols[0] or self._has(library, need))

    def _linking(self, outcome: LinkResult) -> MathLink:
        family = "mkl" if self.link.of_family("mkl") else "onednn"
        headers = (self._headers(family, compilation.line) for compilation in self.compilations if compilation.sources)
        linked = self.linked(family)
        runtime = self.link.lacking_runtime
        shared = [item.path for item in self.link.inputs if item.path and item.family and not item.is_archive]
        runtimes = self._sdks([runtime]) if runtime else []
        return MathLink(
            self.build,
            self.link_with_callers if self.link.of_family("mkl", "blas") else self.link,
            linked,
            next(filter(None, headers), None),
            next(filter(None, (sdk.file(sdk.main) for sdk in runtimes)), None),
            outcome.dropped,
            outcome.unreachable,
            outcome.succeeded,
            other_blas(self.toolchain.target, self.link),
            None if outcome.succeeded or self.link.is_shared else cxx_shortfall(self.toolchain, self.link, shared),
        )

    def _absent_header(self, header: str, source: str | None, line: CommandLine) -> MissingBuildFiles:
        family = family_of_header(header) or "blas"
        if self.is_local and (gaps := refused_so_far(self.toolchain.target, line.include_folders)):
            raise InputError(gaps[0].subject, f"{gaps[0].reason}, so the compiler finds no header there")
        linked = self.linked(family)
        sdks = self._sdks(MAIN_LIBRARIES[family], line.include_folders)
        fs = self.toolchain.target.fs
        sources = (f"{sdk.include}/{mkl.source_of_module(header)}" for sdk in sdks if header.endswith(".mod"))
        module_source = next(filter(fs.is_file, sources), None)
        sdks = [sdk if fs.is_file(f"{sdk.include}/{header}") else sdk._replace(include=None) for sdk in sdks]
        hint = self._hint(line.include_folders) if family == "mkl" else None
        build = self._with_installer_of(linked)
        return MissingBuildFiles(
            build, self.link, family, header, (), source, hint, linked, tuple(sdks), module_source=module_source
        )

    def _absent_libraries(self, libraries: list[LinkInput], wanted_by: str | None) -> MissingBuildFiles:
        family = libraries[0].family or ""
        libraries = [library for library in libraries if (library.family or "") == family]
        searched = self.toolchain.library_folders(self.link.line)
        given = [*self.link.line.library_folders]
        given += (posixpath.dirname(library.word) for library in libraries if library.word.startswith("/"))
        gaps = (unlistable(self.toolchain.target, folder) for folder in given if self.is_local)
        if gap := next(filter(None, gaps), None):
            raise InputError(gap.subject, f"{gap.reason}, so the linker finds no library there")
        name = libraries[0].stem
        mains = [mkl.RT] if _is_of_mkl(name) else MAIN_LIBRARIES[family] if family == "onednn" else [name]
        sdks = self._sdks(sorted(mains, key=lambda main: main != name), given)
        empty = [folder for folder in dict.fromkeys(given) if not any(sdk.lib == folder for sdk in sdks)]
        hint = self._hint(empty) if family == "mkl" else None
        return MissingBuildFiles(
            self._with_installer_of(self.linked(family) or next((sdk for sdk in sdks if sdk.lib in given), None)),
            self.link,
            family,
            None,
            tuple(libraries),
            wanted_by,
            hint,
            self.linked(family),
            tuple(sdks),
            tuple(searched),
        )

    def _with_installer_of(self, sdk: Sdk | None) -> Build:
        """What an SDK lacks is installed in its own environment, whichever is active."""
        target = self.toolchain.target
        is_elsewhere = sdk and sdk.root != self.build.setup.prefix and is_environment(target.fs, sdk.root)
        if not (sdk and is_elsewhere and self.is_local):
            return self.build
        return self.build._replace(setup=read_setup(target.in_environment_of([sdk.root])))

    def _hint(self, folders: Sequence[str]) -> MklFolderHint | None:
        return settings.hint(self.toolchain.target.fs, self.build, folders) if self.is_local else None

    def _headers(self, family: str | None, line: CommandLine) -> Sdk | None:
        folders = (self.toolchain.header_folder(line, header) for header in HEADERS.get(family or "", ()))
        folder = next(filter(None, folders), None)
        return self.sdks.of_headers(family, folder) if family and folder else None

    def _sdks(self, mains: Sequence[str], near: Sequence[str] = ()) -> list[Sdk]:
        linked = [posixpath.dirname(library.path) for library in self.link.inputs if library.path and library.family]
        return self.sdks.everywhere(mains, [*linked, *near, *self.link.line.library_folders], far=self.is_local)


def _is_of_mkl(name: str) -> bool:
    return mkl.is_part(name) or mkl.is_retired_library(name)


def _by_cause(needs: Sequence[SymbolNeed]) -> list[SymbolNeed]:
    """Where MKL's own functions are missing, so are its BLAS functions, and for the same reason."""
    of_mkl = next((need for need in needs if need.family == "mkl" and not mkl.is_part(need.referrer)), None)
    if not of_mkl:
        return list(needs)
    blas = tuple(symbol for need in needs if need.family == "blas" for symbol in need.symbols)
    return [
        need._replace(symbols=need.symbols + blas) if need is of_mkl else need
        for need in needs
        if need.family != "blas"
    ]
