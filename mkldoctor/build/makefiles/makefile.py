"""Read a Makefile, or a config.mk or an arch file together with the Makefile that includes it."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence

from mkldoctor.build.facts import BuildFact, MissingBuildFiles, PaddedValue, UndefinedSymbols
from mkldoctor.build.makefiles.arch_files import with_assumed_link
from mkldoctor.build.makefiles.commands import CompilerCommand, MakeCommands
from mkldoctor.build.makefiles.editable_lines import MakeSettings
from mkldoctor.build.makefiles.links import ASK_MAKE, MakeLinks
from mkldoctor.build.makefiles.runs import MAKEFILE_NAMES, MakeRuns, files_of
from mkldoctor.build.model import Build, LoggedCommand
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.fact import Collected
from mkldoctor.finding import Unknown
from mkldoctor.formats.make.dry_run import default_goals, printed_commands, top_targets
from mkldoctor.formats.make.reader import Makefile
from mkldoctor.formats.make.syntax import Line
from mkldoctor.target import Target


class MakeBuild:
    """Raises InputError if a Makefile cannot be read, or is past a limit."""

    def __init__(self, target: Target, path: str, trimmed: Collection[Line] = ()) -> None:
        self._target, self._path, self._trimmed = target, path, trimmed
        self._toolchain, self._sdks = Toolchain(target), SdkFinder(target)
        runs = (self._run(top) for top in _tops(target, path))
        self._runs = next(run for run in runs if any(path in files_of(make) for make in run.makes))
        if not any(command.line.links for command in self._runs.commands.compilers):
            self._runs = with_assumed_link(MakeRuns(self._toolchain, path, trimmed), path) or self._runs
        self._commands = self._runs.commands
        self._links = MakeLinks(path, self._toolchain, self._sdks, self._commands)
        self._settings: dict[Makefile, MakeSettings] = {}

    @property
    def link_lines(self) -> int:
        return self._links.judged

    def collect(self) -> Collected:
        top = self._runs.makes[0]
        if gaps := [*(f"{gap}: {ASK_MAKE}" for gap in top.gaps), *top.stops]:
            return Collected([], [Unknown(self._path, gaps[0], True)])
        facts = list(self._links.facts(self._build_of, expects_mkl=top.value("USE_BLAS") == "mkl"))
        unknown = _unknown(self._path, self._commands, self._links, f": {ASK_MAKE}")
        padded = self._padded_value(facts)
        return Collected([padded] if padded else list(facts), unknown)

    def _run(self, top: str) -> MakeRuns:
        runs = MakeRuns(self._toolchain, self._path, self._trimmed)
        make = runs.read(*posixpath.split(top), self._target.variables)
        if not (make.gaps or make.stops):
            runs.run(make, default_goals(make))
            if not (runs.commands.compilers or runs.commands.not_followed):  # the first rule may only print help
                runs.run(make, top_targets(make))
        return runs

    def _build_of(self, commands: Sequence[CompilerCommand]) -> Build:
        assert commands[0].step
        return self._settings_of(commands[0].step.make).build_of(commands)

    def _settings_of(self, make: Makefile) -> MakeSettings:
        if make not in self._settings:
            first = self._runs.makes[0]
            top = None if make is first else self._settings_of(first)
            self._settings[make] = MakeSettings(make, self._path, self._sdks.describer.setup, top)
        return self._settings[make]

    def _padded_value(self, facts: list[BuildFact]) -> PaddedValue | None:
        """A blank before a comment counts only where the lines would name another math library without it."""
        makes = self._runs.makes
        if not (padded := {self._settings_of(make).setting(one): one.line for make in makes for one in make.padded}):
            return None
        meant = MakeBuild(self._target, self._path, set(padded.values()))
        linked = self._math_libraries()
        if not (lost := [library for library in meant._math_libraries() if library not in linked]):
            return None
        needs = [symbol for fact in facts if isinstance(fact, UndefinedSymbols) for symbol in fact.symbols]
        fails = any(isinstance(fact, UndefinedSymbols | MissingBuildFiles) for fact in facts)
        build = Build(self._sdks.describer.setup, tuple(padded))
        return PaddedValue(build, tuple(lost), tuple(linked), tuple(needs), fails)

    def _math_libraries(self) -> list[str]:
        links = (self._toolchain.link(command.line) for command in self._commands.compilers if command.line.links)
        return list(
            dict.fromkeys(str(library) for link in links for library in link.of_family("mkl", "onednn", "blas"))
        )


class PrintedBuild:
    """What `make -n` printed. It may be a stranger's text, so no fix repeats a line of it."""

    def __init__(self, target: Target, name: str, text: str) -> None:
        self._name = name
        toolchain, self._sdks = Toolchain(target), SdkFinder(target)
        self._commands = MakeCommands(toolchain)
        for command, folder in printed_commands(text, target.cwd):
            self._commands.add(command, folder)
        self._links = MakeLinks(name, toolchain, self._sdks, self._commands)

    @property
    def compiler_lines(self) -> int:
        return len(self._commands.compilers)

    @property
    def link_lines(self) -> int:
        return self._links.judged

    def collect(self) -> Collected:
        setup = self._sdks.describer.setup
        facts = list(self._links.facts(lambda commands: Build(setup, (), LoggedCommand(commands[0].line.argv))))
        return Collected(list(facts), _unknown(self._name, self._commands, self._links))


def _tops(target: Target, path: str) -> Iterator[str]:
    """The Makefiles that may include the file, beside it or above its folder; and then the file itself."""
    folder, name = posixpath.split(path)
    above, folder_name = posixpath.split(folder)
    for place, sign in ((folder, ""), (above, f"{folder_name}/")) if name not in MAKEFILE_NAMES else ():
        top = next(filter(target.fs.is_file, (f"{place}/{top_name}" for top_name in MAKEFILE_NAMES)), None)
        if top and sign in target.fs.text(top):
            yield top
    yield path


def _unknown(subject: str, commands: MakeCommands, links: MakeLinks, advice: str = "") -> list[Unknown]:
    """If no link line could be judged, that is what the user asked about."""
    reasons = list(commands.not_followed) or ([] if commands.compilers else ["no compiler line was found in it"])
    unknown = [*(Unknown(subject, reason + advice) for reason in reasons), *dict.fromkeys(links.unknown)]
    return unknown if links.judged else [gap._replace(named=True) for gap in unknown]
