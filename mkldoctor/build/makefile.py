"""Read a Makefile, or a config.mk together with the Makefile that includes it."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable

from mkldoctor.build.facts import BuildFact, MissingBuildFiles, PaddedValue, UndefinedSymbols
from mkldoctor.build.make_commands import MakeCommands
from mkldoctor.build.make_folder import MakeFolder
from mkldoctor.build.make_links import ASK_MAKE, MakeLinks
from mkldoctor.build.make_settings import MakeSettings
from mkldoctor.build.model import Build, LoggedCommand
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.fact import Collected
from mkldoctor.finding import Unknown
from mkldoctor.formats.make.dry_run import default_goals, printed_commands, steps_for, top_targets
from mkldoctor.formats.make.reader import Makefile
from mkldoctor.formats.make.syntax import Line
from mkldoctor.target import Target

# What MXNet's Makefile does with a config.mk, for one that is found alone.
_MXNET = """
ifeq ($(USE_BLAS), mkl)
ifeq ($(USE_INTEL_PATH), NONE)
INTEL = /opt/intel
else
INTEL = $(USE_INTEL_PATH)
endif
BLAS = -I$(INTEL)/mkl/include -I$(INTEL)/include -L$(INTEL)/mkl/lib/intel64 -L$(INTEL)/lib -lmkl_rt
else
BLAS = -l$(USE_BLAS)
endif
libmxnet.so: ; $(CXX) $(CFLAGS) $(ADD_CFLAGS) -shared -o libmxnet.so $(LDFLAGS) $(ADD_LDFLAGS) $(BLAS)
"""


class MakeBuild:
    """Raises InputError if a Makefile cannot be read, or is past a limit."""

    def __init__(self, target: Target, path: str, trimmed: Collection[Line] = ()) -> None:
        self._target, self._path = target, path
        self._toolchain, self._sdks = Toolchain(target), SdkFinder(target)
        folder, name = posixpath.split(path)
        self._folder = MakeFolder(target, folder)
        self._make = Makefile(path, self._folder, target.variables, trimmed)
        tops = filter(self._folder.exists, ("GNUmakefile", "makefile", "Makefile"))
        self._make.include(next((file for file in tops if name in (self._folder.text(file) or "")), name))
        if name not in map(posixpath.basename, self._make.files):
            self._make.include(name)
        self._make.finish()
        self._commands = self._commands_for(default_goals(self._make))
        if not self._commands.compilers:  # the first rule may only print help
            self._commands = self._commands_for(top_targets(self._make))
        if not self._commands.compilers and self._make.value("USE_BLAS"):
            self._make.read(_MXNET)
            self._commands = self._commands_for(["libmxnet.so"])
        self._links = MakeLinks(path, self._toolchain, self._sdks, self._commands)

    @property
    def link_lines(self) -> int:
        return self._links.judged

    def collect(self) -> Collected:
        gaps = [*(f"{gap}: {ASK_MAKE}" for gap in self._make.gaps), *self._make.stops]
        if gaps:
            return Collected([], [Unknown(self._path, gaps[0], True)])
        settings = MakeSettings(self._make, self._path, self._sdks.describer.setup)
        facts = list(self._links.facts(settings.build_of, expects_mkl=self._make.value("USE_BLAS") == "mkl"))
        unknown = _unknown(self._path, self._commands, self._links, f": {ASK_MAKE}")
        padded = self._padded_value(settings, facts)
        return Collected([padded] if padded else list(facts), unknown)

    def _commands_for(self, goals: Iterable[str]) -> MakeCommands:
        commands = MakeCommands(self._toolchain)
        for step in steps_for(self._make, goals):
            commands.add(step.text, self._folder.path, step)
        return commands

    def _padded_value(self, settings: MakeSettings, facts: list[BuildFact]) -> PaddedValue | None:
        """A blank before a comment counts only where the lines would name another math library without it."""
        if not (padded := list(dict.fromkeys(self._make.padded))):
            return None
        meant = MakeBuild(self._target, self._path, {definition.line for definition in padded})
        linked = self._math_libraries()
        if not (lost := [library for library in meant._math_libraries() if library not in linked]):
            return None
        build = Build(self._sdks.describer.setup, tuple(map(settings.setting, padded)))
        needs = [symbol for fact in facts if isinstance(fact, UndefinedSymbols) for symbol in fact.symbols]
        fails = any(isinstance(fact, UndefinedSymbols | MissingBuildFiles) for fact in facts)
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


def _unknown(subject: str, commands: MakeCommands, links: MakeLinks, advice: str = "") -> list[Unknown]:
    """If no link line could be judged, that is what the user asked about."""
    reasons = list(commands.not_followed) or ([] if commands.compilers else ["no compiler line was found in it"])
    unknown = [*(Unknown(subject, reason + advice) for reason in reasons), *dict.fromkeys(links.unknown)]
    return unknown if links.judged else [gap._replace(named=True) for gap in unknown]
