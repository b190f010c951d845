"""For each link of a build, work out what it will lack: from its objects, or from their sources."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build.facts import BuildFact, MathLink
from mkldoctor.build.link_facts import MAX_COMPILATIONS, Compilation, LinkFacts, LinkProblems, LinkResult, SymbolNeed
from mkldoctor.build.link_loading import scan_as
from mkldoctor.build.model import Build, Link, LinkInput
from mkldoctor.build.run_paths import unreachable, unreachable_once_linked
from mkldoctor.build.sdks import SdkFinder, family_of_header
from mkldoctor.build.source_scan import undecided_calls
from mkldoctor.build.symbol_needs import (
    MATH_NAME,
    dropped_by,
    is_supplied,
    left_open,
    needs_by_family,
    pulled_in,
    usable,
)
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.trees.steps import BuildSteps, LinkStep
from mkldoctor.build.trees.units import ObjectUnit, TreeUnits, is_newer
from mkldoctor.elf import Binary, ElfError
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import CommandLine


class TreeScan:
    def __init__(
        self, toolchain: Toolchain, sdks: SdkFinder, steps: BuildSteps, build: Callable[[str, str], Build]
    ) -> None:
        self._toolchain, self._sdks, self._steps, self._build = toolchain, sdks, steps, build
        self._units = TreeUnits(toolchain, steps, build)
        self.unknown: dict[str, Unknown] = {}  # by source
        self._outputs = {*steps.archives, *(step.output for step in steps.links)}
        self.links = [toolchain.link(step.line) for step in steps.links]
        self._own_stems = {posixpath.basename(path).partition(".")[0] for path in self._outputs}
        self._own_stems |= set(map(stem, self._outputs))
        self._has_threaded_mkl = any(mkl.INTEL_THREAD in link.stems for link in self.links)
        self._defined: dict[str, bool] = {}
        self._makers: dict[str, list[Link]] = {}  # by the stem of the library
        self._users: dict[str, list[Link]] = {}
        for step, link in zip(steps.links, self.links, strict=True):
            self._makers.setdefault(_library_made_by(step), []).append(link)
            for name in link.stems:
                self._users.setdefault(name, []).append(link)

    def facts(self) -> Iterator[BuildFact]:
        for step, link in zip(self._steps.links, self.links, strict=True):
            yield from self._link_facts(step, link)
        if not self.links:  # a tree of static libraries can only fail to compile
            for unit in [unit for unit in self._units if unit.step and self._absent_headers([unit])][:1]:
                assert unit.step
                build = self._build(unit.step.language, unit.step.language)
                link_facts = LinkFacts(self._toolchain, self._sdks, build, Link(unit.step.line))
                yield from link_facts.facts(LinkProblems(self._absent_headers([unit])))

    def _link_facts(self, step: LinkStep, link: Link) -> Iterator[BuildFact]:
        direct = [self._units.at(item.path) for item in link.inputs if item.path and not item.stem]
        paths = {operand.word: operand.name for operand in step.line.operands}
        archives = dict.fromkeys(item for item in link.inputs if item.is_archive)
        members = [unit for item in archives for unit in self._units.members_of(item, paths[item.word])]
        callers = [unit for unit in (*direct, *members) if unit.wants or unit.headers]
        files = [item.path for item in link.inputs if item.path and not item.is_system]
        is_linked = is_newer(self._toolchain.target.fs, step.output, files)
        problems = LinkProblems(self._absent_headers(callers))
        problems.libraries = [
            library
            for library in link.inputs
            if library.family and not library.path and not self._is_ours(library, step)
        ]
        made = self._toolchain.target.binaries.get(step.output) if is_linked else None
        if not is_linked or (link.is_shared and not (made and self._has_all(link, made))):
            problems.needs = self._needs(step, link, direct, members) or self._units.foreseen_openmp(link, direct)
        if not (problems.needs or is_linked) and all(unit.file for unit in (*direct, *members)):
            problems.needs = list(_cycle_in_archives(link))
        if step.is_assumed:  # the real commands may supply what these lack
            problems = LinkProblems(libraries=problems.libraries)
        if not (is_linked or problems.needs or problems.headers or problems.libraries):
            self._note_doubts(step, link, [*direct, *members])
        telling = self._units.most_telling([*direct, *members]) if link.of_family("mkl", "blas") else callers
        compiles = [unit.step for unit in telling if unit.step][:MAX_COMPILATIONS]
        build = self._build(compiles[0].language if compiles else step.language, step.language)
        compilations = [Compilation(compiled.line, [compiled.source]) for compiled in compiles]
        outcome = LinkResult(
            is_linked, tuple(dropped_by(self._toolchain, link, made)), self._unreachable(step, link, made)
        )
        link_facts = LinkFacts(self._toolchain, self._sdks, build, link, compilations)
        yield from link_facts.facts(problems, outcome)
        if self._has_threaded_mkl and not link.layer("threading") and (loaded := self._as_loaded(link)):
            yield MathLink(build, loaded)

    def _unreachable(self, step: LinkStep, link: Link, made: Binary | None) -> tuple[str, ...]:
        """The loader model judges a program that its line puts in doubt, so that the fix is an option of the tree."""
        if step.is_assumed or not (made and made.is_program and unreachable_once_linked(self._toolchain, link)):
            return ()
        return tuple(unreachable(scan_as(self._toolchain.target, step.output, link.name), link))

    def _as_loaded(self, link: Link) -> Link | None:
        """The link with the OpenMP runtimes that the tree's own shared libraries bring, if one brings MKL's threads.

        Each of them may be sound alone. The loader takes their dependencies breadth first.
        """
        links, seen = [link], set()
        for user in links:
            names = [library.stem for library in user.inputs if library.stem and library.stem not in seen]
            seen.update(names)
            links += (maker for name in names for maker in self._makers.get(name, ()) if maker.is_shared)
        threaded = next((other for other in links if other.layer("threading")), None)
        if not threaded or threaded.lacking_layers or threaded.lacking_runtime:
            return None
        runtimes = [library for other in links for library in other.of_family("openmp")]
        layers = [layer for layer in threaded.layers if layer != threaded.interface]
        implied = threaded.implied | {threaded.interface.stem} if threaded.interface else threaded.implied
        inputs = tuple(dict.fromkeys([*runtimes, *layers]))
        return threaded._replace(line=link.line, inputs=inputs, implied=implied)

    def _has_all(self, link: Link, made: Binary) -> bool:
        with suppress(ElfError):
            return not any(left_open(self._toolchain, link, made))
        return False

    def _needs(
        self, step: LinkStep, link: Link, direct: list[ObjectUnit], members: list[ObjectUnit]
    ) -> list[SymbolNeed]:
        units = [*direct, *members, *self._prebuilt(link)]
        lacking = self._lacking(step, link, {symbol for unit in units for symbol in unit.wants})
        wanting = [unit for unit in units if lacking.intersection(unit.wants)]
        is_whole = any(operand.whole for operand in link.line.operands)
        if wanting and not is_whole and all(unit.file for unit in (*direct, *members)):
            taken = pulled_in(*([unit.file for unit in some if unit.file] for some in (direct, members)))
            wanting = [unit for unit in wanting if not unit.file or unit.file in taken]
        needs: dict[str | None, SymbolNeed] = {}
        for unit in wanting:
            symbols = [symbol for symbol in unit.wants if symbol in lacking]
            line, is_compiled = unit.step and unit.step.line, bool(unit.file or not unit.step)
            for need in needs_by_family(symbols, unit.name, line, is_compiled):
                needs.setdefault(need.family, need)
        return list(needs.values())

    def _note_doubts(self, step: LinkStep, link: Link, units: list[ObjectUnit]) -> None:
        """A call that the link would lack, where the files do not prove that it is made. One source says enough."""
        lacking = self._lacking(step, link, {symbol for unit in units for symbol in (*unit.wants, *unit.undecided)})
        for unit in (unit for unit in units if step.is_assumed or not unit.file):
            if calls := [symbol for symbol in (*unit.wants, *unit.undecided) if symbol in lacking]:
                self.unknown.setdefault(unit.name, undecided_calls(unit.name, calls, link.name))
                return

    def _lacking(self, step: LinkStep, link: Link, symbols: set[str]) -> set[str]:
        if not symbols:
            return set()
        suppliers = [self._in_reach(link), *self._users_of(step, link)]
        unsupplied = (name for name in symbols if not any(is_supplied(self._toolchain, way, name) for way in suppliers))
        return {name for name in unsupplied if needs_by_family([name], "", None) and not self._may_define(name)}

    def _in_reach(self, link: Link) -> Link:
        """The link without the tree's own libraries, whose objects speak for them."""
        ours = {
            item for item in link.inputs if item.path in self._outputs or (not item.path and self._is_built_here(item))
        }
        return link._replace(
            inputs=tuple(library for library in usable(self._toolchain, link).inputs if library not in ours)
        )

    def _users_of(self, step: LinkStep, link: Link) -> list[Link]:
        """The tree's links that use this shared library, or that it uses: either may bring what it leaves open."""
        used = [other for name in link.stems for other in self._makers.get(name, ())]
        return [self._in_reach(other) for other in (*self._users.get(_library_made_by(step), ()), *used)]

    def _may_define(self, symbol: str) -> bool:
        """Whether the tree itself has the function, or will have when its copy of the library is compiled."""
        if symbol not in self._defined:
            in_libraries = (self._toolchain.defines(LinkInput("", name), symbol) for name in self._own_stems)
            self._defined[symbol] = any(in_libraries) or any(unit.defines(symbol) for unit in self._units)
        return self._defined[symbol]

    def _is_built_here(self, library: LinkInput) -> bool:
        return library.stem in self._own_stems

    def _is_ours(self, library: LinkInput, step: LinkStep) -> bool:
        """A missing library that the build will make, perhaps as an external project."""
        places = step.line.library_folders if library.word.startswith("-l") else [library.word]
        places = self._toolchain.outside_environment(places)
        inside = f"{self._steps.folder}/"
        is_inside = any(not place.startswith("/") or f"{place}/".startswith(inside) for place in places)
        return self._is_built_here(library) or (is_inside and library.family != "mkl")

    def _prebuilt(self, link: Link) -> Iterator[ObjectUnit]:
        """Shared libraries from elsewhere that leave math functions to whoever links them."""
        for library in link.inputs:
            is_foreign = (
                library.stem
                and library.family in (None, "onednn")
                and not (library.is_system or self._is_built_here(library))
            )
            if is_foreign and library.path and (binary := self._toolchain.target.binaries.get(library.path)):
                with suppress(ElfError):
                    names = [name.decode() for name in binary.symbols.imports if MATH_NAME.fullmatch(name)]
                    if all(LinkInput("", name.partition(".")[0]).is_system or "omp" in name for name in binary.needed):
                        yield ObjectUnit(library.path, wants=names)

    def _absent_headers(self, units: Sequence[ObjectUnit]) -> list[tuple[str, str | None, CommandLine]]:
        """Only MKL's: a tree may fetch or generate those of the others as it builds."""
        return [
            (header, file, unit.step.line)
            for unit in units
            for header, file in unit.headers.items()
            if unit.step and family_of_header(header) == "mkl" and not self._will_find(header, file, unit.step.line)
        ]

    def _will_find(self, header: str, file: str, line: CommandLine) -> bool:
        inside = (folder for folder in line.include_folders if folder.startswith(f"{self._steps.folder}/"))
        is_fetched = any("mklml" in folder[len(self._steps.folder) :] for folder in inside)
        if is_fetched or line.has("-qmkl", "-mkl") or self._toolchain.header_folder(line, header, file):
            return True
        return self._units.builds_module(header)


def _library_made_by(step: LinkStep) -> str:
    return posixpath.basename(step.output).partition(".so")[0]


def _cycle_in_archives(link: Link) -> Iterator[SymbolNeed]:
    """All is compiled and yet nothing was linked, with MKL's archives listed once each and in no group."""
    archives = [library for library in link.of_family("mkl") if library.is_archive]
    is_once = len({library.stem for library in archives}) == len(archives)
    if len(archives) > 2 and is_once and not link.is_in_any_order and not any(library.grouped for library in archives):
        yield SymbolNeed((), "mkl", archives[-1].path or "")
