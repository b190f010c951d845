"""Turn what was seen of some processes into facts."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from mkldoctor.atlas.framework_switches import MXNET_DEBUG, STEERING, SWITCHES
from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.facts import Owner
from mkldoctor.discovery.inventory import inventory
from mkldoctor.elf import ElfError
from mkldoctor.errors import InputError
from mkldoctor.formats.verbose import LibraryKey
from mkldoctor.load.roots import Planner
from mkldoctor.loader.process import Loader
from mkldoctor.runtime.capture_gaps import LOG_CUT_SHORT, capture_gap
from mkldoctor.runtime.cpu_quota import allowances, cpu_limit
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.facts import UnmetExpectation
from mkldoctor.runtime.onednn_muting import may_have_onednn
from mkldoctor.runtime.other_blas import other_blas, spare_mkl
from mkldoctor.runtime.process_tree import ProcessSnapshot
from mkldoctor.runtime.run_context import RunContext, RunSetting
from mkldoctor.runtime.script_settings import Script, assignments, scripts_of, stays_eager
from mkldoctor.sections import Component, Usage
from mkldoctor.target import Target

_PRODUCTS = {"onednn": ("onednn",), "mkl": ("mkl", "mklml")}
_ENGINES = {engine: switch.module for switch in SWITCHES.values() for engine in switch.engines}
_IN_AN_ENVIRONMENT = re.compile(r"(.+?)/lib(?:64)?/python[\d.]+t?/(?:site|dist)-packages/")
_MAX_PROGRAMS = 30


class RunObserver:
    def __init__(
        self,
        target: Target,
        snapshots: Sequence[ProcessSnapshot],
        command: Sequence[str] = (),
        mkl_log: str | None = None,
        is_log_cut_short: bool = False,
    ) -> None:
        self.is_log_cut_short = is_log_cut_short
        self._mkl_log = mkl_log
        self._snapshots = snapshots
        self._command = command
        self._mapped = list(dict.fromkeys(path for snapshot in snapshots for path in snapshot.mapped))
        self._computing = [snapshot for snapshot in snapshots if any(map(_computes, snapshot.mapped))]
        self.describer = Describer(_where_it_ran(target, self._mapped))
        self.target = self.describer.target

    @cached_property
    def context(self) -> RunContext:
        cpus = max((snapshot.cpus or 0 for snapshot in self._computing), default=0) or len(os.sched_getaffinity(0))
        return RunContext(
            setup=self.describer.setup,
            settings={setting.name: setting for setting in self._settings()},
            frameworks={_ENGINES[stem(at)]: self._owner(at) for at in self._mapped if stem(at) in _ENGINES},
            is_eager=stays_eager(self._scripts),
            cpu=self.target.cpu,
            limit=cpu_limit(cpus, allowances(self.target.fs, self.target.variables)),
            command=tuple(self._command),
        )

    @cached_property
    def components(self) -> list[Component]:
        return inventory(self.describer, self.files, self.programs)

    def idle(self, wanted: Expectation, demanded: bool, usage: Usage | None) -> UnmetExpectation:
        components = self.components
        if demanded and not _copies(wanted.library, components):  # any big file may have it linked in
            components = inventory(self.describer, self.files, self.files)
        copies = _copies(wanted.library, components)
        fact = UnmetExpectation(
            wanted, demanded, self.context, usage, tuple(components), copies, self.capture_gap(wanted, copies, usage)
        )
        if wanted.library == "mkl" and (others := other_blas(self.describer, self.files)):
            return replace(fact, other_blas=others, spare_mkl=spare_mkl(self.describer, self.files))
        return fact

    def capture_gap(self, wanted: Expectation, copies: Sequence[Component], usage: Usage | None) -> str | None:
        if wanted.library == "mkl" and self.is_log_cut_short:
            return LOG_CUT_SHORT
        return capture_gap(self.describer, wanted.library, copies, self._snapshots, self._scripts, self._mkl_log)

    @property
    def diverted_onednn(self) -> ProcessSnapshot | None:
        """A process whose oneDNN, if it spoke, did not speak to us."""
        return next((one for one in self._snapshots if one.diverted_to and may_have_onednn(one)), None)

    @property
    def may_have_diverted_onednn(self) -> bool:
        """Also in a process that was too quick to be seen."""
        is_suspected = self.diverted_onednn or any(script.may_redirect for script in self._scripts)
        return bool(is_suspected) and self.has("onednn")

    def has(self, library: LibraryKey) -> bool:
        return bool(_copies(library, self.components))

    @cached_property
    def programs(self) -> list[str]:
        """Those that were seen, and those that the command names, which may have been too quick to be seen."""
        shell_text = " ".join(line for script in self._scripts if not script.is_python for _, line in script.lines)
        words = [*self._command[:1], *re.findall(r"[\w./+-]+", shell_text)]
        named = (
            self.target.absolute(word) if "/" in word else self.target.which(word) for word in dict.fromkeys(words)
        )
        paths = dict.fromkeys(map(self.describer.real, filter(None, [*named, *(s.program for s in self._snapshots)])))
        binaries = ((path, self.target.binaries.get(path)) for path in paths if self.target.fs.is_file(path))
        return [path for path, binary in binaries if binary and binary.is_program][:_MAX_PROGRAMS]

    @cached_property
    def files(self) -> list[str]:
        """All that was mapped; and of a command, what it may have mapped between two looks."""
        between_looks = map(self.describer.real, self._within_reach()) if self._command else ()
        return list(dict.fromkeys([*self._mapped, *between_looks]))

    def _within_reach(self) -> Iterator[str]:
        """What the frameworks open on demand; without one, what the loader gives the programs."""
        planner, loader = Planner(self.target), Loader(self.target)
        for module in self.context.frameworks:
            openings = planner.openings_of(module) if module in planner.frameworks else ()
            yield from (opening.path for opening in openings if is_math_library(opening.path))
        for program in () if self.context.frameworks else self.programs:
            with suppress(OSError, ElfError):
                yield from (loaded.path for loaded in loader.start(program).loaded.values())

    @cached_property
    def _scripts(self) -> list[Script]:
        starts = [
            (tuple(self._command), self.target.cwd),
            *((snapshot.arguments, snapshot.cwd) for snapshot in self._computing),
        ]
        found = (script for start in dict.fromkeys(starts) for script in scripts_of(self.target.fs, *start))
        return list(dict.fromkeys(found))

    def _settings(self) -> Iterator[RunSetting]:
        """Later ones win. A process shows the variables that it started with, but not what Python did to them."""
        shell = self.target.variables
        variables = self._computing[-1].variables if self._computing else shell
        known = {name: variables[name] for name in (*STEERING, *MXNET_DEBUG) if variables.get(name)}
        yield from (RunSetting(name, value, inherited=shell.get(name) == value) for name, value in known.items())
        for script in self._scripts:
            for setting in assignments(script, known):
                if script.is_python or not self._computing or known.get(setting.name) == setting.value:
                    yield setting

    def _owner(self, path: str) -> Owner | None:
        package = self.describer.package(path)
        return self.describer.owner(package) if package else None


def _computes(path: str) -> bool:
    return is_math_library(path) or stem(path) in _ENGINES


def _copies(library: LibraryKey, components: Sequence[Component]) -> tuple[Component, ...]:
    return tuple(component for component in components if component.is_of(*_PRODUCTS[library]))


def _where_it_ran(target: Target, mapped: Sequence[str]) -> Target:
    """The command's environment need not be the active one, and the active one may be broken."""
    prefixes = dict.fromkeys(found[1] for found in map(_IN_AN_ENVIRONMENT.match, mapped) if found)
    try:
        active = target.environment
    except InputError:
        active, target = None, target.with_variables(dict.fromkeys(("VIRTUAL_ENV", "CONDA_PREFIX", "PATH")))
    for prefix in () if active and os.path.realpath(active.prefix) in prefixes else prefixes:
        with suppress(InputError):
            if (there := replace(target, python=prefix)).environment:
                return there
    return target
