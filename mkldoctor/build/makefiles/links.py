"""The facts about each link among make's commands."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.atlas.products import stem
from mkldoctor.build.facts import BuildFact
from mkldoctor.build.link_facts import MAX_COMPILATIONS, Compilation, LinkFacts, LinkProblems, LinkResult, SymbolNeed
from mkldoctor.build.makefiles.commands import CompilerCommand, MakeCommands
from mkldoctor.build.model import Build, Link, LinkInput
from mkldoctor.build.run_paths import unreachable_once_linked
from mkldoctor.build.sdks import SdkFinder, family_of_header
from mkldoctor.build.settings import SWITCH
from mkldoctor.build.source_scan import SourceScan, SourceScanner, undecided_calls
from mkldoctor.build.symbol_needs import MATH_NAME, foreseen_openmp, in_source, is_supplied, needs_by_family, usable
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import SOURCE, CommandLine

ASK_MAKE = "`make -Bnw | mkldoctor check -` checks the real lines"
_NAMES_MATH = re.compile(r"(?i)mkl|blas|lapack|dnnl")
# Takes the commands behind a link, that one first, and tells what a fix can change.
BuildOf = Callable[[Sequence[CompilerCommand]], Build]


class Unit(NamedTuple):
    """A source or a finished object that goes into a link."""

    path: str
    command: CompilerCommand | None  # None for an object that no command makes
    scan: SourceScan
    is_in_archive: bool = False  # the linker then takes it only if something needs it


class MakeLinks:
    def __init__(self, subject: str, toolchain: Toolchain, sdks: SdkFinder, commands: MakeCommands) -> None:
        self.unknown: list[Unknown] = []
        self.judged = 0  # link lines
        self._subject, self._toolchain, self._sdks, self._commands = subject, toolchain, sdks, commands
        self._scanner = SourceScanner(toolchain)
        self._scans: dict[tuple[int, str], SourceScan] = {}
        self._compilations = limits.Budget(limits.COMPILATIONS)
        self._archives = {stem(path): members for path, members in commands.archives.items()}
        self._links = [(command, toolchain.link(command.line)) for command in commands.compilers if command.line.links]
        self._users: dict[str, list[Link]] = {}  # by the stem of a library
        for _, link in self._links:
            for library in link.inputs:
                self._users.setdefault(library.stem, []).append(link)

    def facts(self, build_of: BuildOf, *, expects_mkl: bool = False) -> Iterator[BuildFact]:
        """`expects_mkl` says that sources which are not known include MKL's headers."""
        for command, link in self._links:
            units = list(self._units(command, link))
            if command.hides_inputs:
                self._note_hidden(command, f"the link line of {link.name}", command.hides_inputs, units)
                continue
            self.judged += 1
            problems = self._problems(link, units) if units else self._problems_by_flags(link, expects_mkl)
            yield from self._facts(build_of, command, link, units, problems)
        linked = {source for _, source in self._scans}
        for command, source in self._commands.objects.values():
            unit = None if source in linked else self._unit(command, source)
            if unit and (absent := self._absent_headers([unit])):
                link = self._toolchain.link(command.line._replace(operands=()))
                yield from self._facts(build_of, command, link, [unit], LinkProblems(absent))
        self.unknown += self._toolchain.unread.values()

    def _facts(
        self, build_of: BuildOf, command: CompilerCommand, link: Link, units: list[Unit], problems: LinkProblems
    ) -> Iterator[BuildFact]:
        users = [unit for unit in units if unit.scan.headers or unit.scan.calls] or units
        # Unknown flags may set the width of integers.
        known = [(unit.command, unit.path) for unit in users if unit.command and not unit.command.hides_flags]
        samples = known[:MAX_COMPILATIONS]
        compilations = [Compilation(sample.line, [source]) for sample, source in samples]
        build = build_of([command, *(sample for sample, _ in samples)])
        if not (units or command.hides_flags):
            compilations = [Compilation(command.line, [])]
        outcome = LinkResult(unreachable=tuple(unreachable_once_linked(self._toolchain, link) if units else ()))
        yield from LinkFacts(self._toolchain, self._sdks, build, link, compilations).facts(problems, outcome)

    def _units(self, command: CompilerCommand, link: Link) -> Iterator[Unit]:
        for item in link.inputs:
            if item.stem:
                made = filter(None, map(self._commands.objects.get, self._archives.get(item.stem, ())))
                yield from (self._unit(*maker)._replace(is_in_archive=True) for maker in made)
            elif item.path and SOURCE.search(item.path):
                yield self._unit(command, item.path)
            elif item.path in self._commands.objects:
                yield self._unit(*self._commands.objects[item.path])
            elif item.path:
                yield self._finished(item.path)

    def _unit(self, command: CompilerCommand, source: str) -> Unit:
        self._compilations.spend(1, self._subject)
        if (key := (id(command), source)) not in self._scans:
            self._scans[key] = self._scanner.scan(
                source, command.line, follow=True, is_complete=not command.hides_flags
            )
            if not self._toolchain.target.fs.exists(source):
                self.unknown.append(Unknown(source, "it is not there yet, so what it calls is unknown"))
        return Unit(source, command, self._scans[key])

    def _finished(self, path: str) -> Unit:
        if not (file := self._toolchain.object(path)):
            self.unknown.append(Unknown(path, "no compiler line makes it, so what it calls is unknown"))
            return Unit(path, None, SourceScan())
        calls = tuple(name.decode(errors="replace") for name in file.undefined(MATH_NAME))
        defined = frozenset(name.decode(errors="replace") for name in file.defined())
        return Unit(path, None, SourceScan({}, calls, (), defined))

    def _problems(self, link: Link, units: list[Unit]) -> LinkProblems:
        problems = LinkProblems(self._absent_headers(units), _unfound(link) or self._others_unfound(link))
        in_reach = [usable(self._toolchain, link)]
        if link.is_shared:  # a program that links it may supply what it lacks
            in_reach += self._users.get(stem(posixpath.basename(link.line.output or "")), ())
        settled = {name for unit in units for name in unit.scan.definitions}

        def lacking(calls: Sequence[str]) -> list[str]:
            new = [call for call in calls if settled.isdisjoint((call, in_source(call)))]
            settled.update(new)
            return [call for call in new if not any(is_supplied(self._toolchain, way, call) for way in in_reach)]

        for unit in (unit for unit in units if not unit.is_in_archive):
            line = unit.command.line if unit.command else None
            problems.needs += needs_by_family(lacking(unit.scan.calls), unit.path, line, is_compiled=not unit.command)
        direct = [(unit.path, unit.command) for unit in units if not unit.is_in_archive]
        sources = [(path, command.line) for path, command in direct if command and not command.hides_flags]
        problems.needs += foreseen_openmp(self._toolchain, self._scanner, link, sources)
        for unit in () if problems.needs or problems.headers or problems.libraries else units:
            if calls := lacking([*unit.scan.calls, *unit.scan.undecided]):
                self.unknown.append(undecided_calls(unit.path, calls, link.name))
        return problems

    def _others_unfound(self, link: Link) -> list[LinkInput]:
        """Unlike MKL, these may be built or fetched on the way: by a step of ours, or into a folder of the project."""
        line = link.line
        project = posixpath.dirname(self._toolchain.target.absolute(self._subject))
        folders = self._toolchain.outside_environment(line.library_folders)
        may_arrive = any(f"{folder}/".startswith(f"{project}/") for folder in folders)
        if may_arrive or self._commands.not_followed or not self._toolchain.is_the_systems(line):
            return []
        made = {*self._archives, *(stem(other.line.output or "") for _, other in self._links)}
        absent = (library for library in link.of_family("onednn", "blas") if not library.path)
        return [library for library in absent if library.word.startswith("-l") and library.stem not in made]

    def _problems_by_flags(self, link: Link, expects_mkl: bool) -> LinkProblems:
        """For a line that stands for a whole project, whose sources are not here."""
        problems, line = LinkProblems(libraries=_unfound(link)), link.line
        if not link.has_family("mkl") and SWITCH in line.macros:
            problems.needs.append(SymbolNeed((), "mkl", "", line, False))
        elif expects_mkl and link.has_family("mkl") and not self._toolchain.header_folder(line, "mkl_cblas.h"):
            problems.headers.append(("mkl_cblas.h", None, line))
        return problems

    def _absent_headers(self, units: Sequence[Unit]) -> list[tuple[str, str | None, CommandLine]]:
        for unit in units:
            for header, file in unit.scan.headers.items():
                command = unit.command
                if not command or family_of_header(header) != "mkl":
                    continue
                if self._toolchain.header_folder(command.line, header, file) or self._builds_module(header):
                    continue
                if not command.hides_flags:
                    return [(header, file, command.line)]
                self._note_hidden(command, f"whether {header} is found", command.hides_flags, [unit])
        return []

    def _builds_module(self, header: str) -> bool:
        sources = (source for command in self._commands.compilers for source in command.line.sources)
        return self._scanner.builds_module(header, sources)

    def _note_hidden(self, command: CompilerCommand, what: str, cause: str, units: Sequence[Unit]) -> None:
        uses_math = any(unit.scan.headers or unit.scan.calls or unit.scan.undecided for unit in units)
        matters = uses_math or any(map(_NAMES_MATH.search, (cause, *command.line.argv)))
        advice = f": {ASK_MAKE}" if command.step else ""
        self.unknown.append(
            Unknown(self._subject, f"{what} depends on {cause}, which is not run here{advice}", matters)
        )


def _unfound(link: Link) -> list[LinkInput]:
    return [library for library in link.of_family("mkl") if not library.path and "mklml" not in library.stem]
