"""Read a build tree: its settings and its commands. Nothing in it is run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property

from mkldoctor.build.facts import BuildFact
from mkldoctor.build.linked_blas import linked_blases
from mkldoctor.build.model import Build, title_of
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.settings import asks_for_mkl, declines_blas, shell_settings
from mkldoctor.build.trees.configurations.base import Configuration
from mkldoctor.build.trees.configure_failures import ConfigureFailures
from mkldoctor.build.trees.scan import TreeScan
from mkldoctor.build.trees.steps import BuildSteps
from mkldoctor.discovery.files import folder_files
from mkldoctor.errors import InputError
from mkldoctor.finding import Unknown
from mkldoctor.sections import Checked, TreeLibraries
from mkldoctor.target import Target

_UNFOUND_MKL = re.compile(r"(?i)mkl\w{0,200}-NOTFOUND$")


class BuildTree:
    def __init__(self, target: Target, configuration: Configuration) -> None:
        self.folder, self.unknown = configuration.folder, configuration.unknown
        self._configuration, self._fs, self._sdks = configuration, target.fs, SdkFinder(target)
        self._toolchain = configuration.toolchain()
        self._settings = (*shell_settings(target.variables), *configuration.settings)
        self._command = configuration.command()
        self._failures = ConfigureFailures(configuration, self._toolchain, self._sdks, self._build)
        self.steps = BuildSteps(self._toolchain, self.folder, {}, self._fs.text)
        self._is_refused = False
        if configuration.has_finished:
            try:
                self.steps = configuration.read_steps(self._toolchain)
            except InputError as error:  # some of the commands would give a wrong verdict
                self.unknown.append(Unknown(error.subject, error.reason, named=True))
                self._is_refused = True

    def facts(self) -> Iterator[BuildFact]:
        if self._is_refused:
            return
        spoilt = next((link for link in self._scan.links if any(map(_UNFOUND_MKL.search, link.line.argv))), None)
        if not self._configuration.has_finished:
            yield from self._why_it_stopped()
        elif spoilt and (unconfigured := self._failures.not_found(spoilt)):
            yield unconfigured
        elif self.steps.compiles or self.steps.links:
            facts = list(self._scan.facts())
            yield from facts or self._without_its_blas()
            yield from self._with_another_blas()
            self.unknown += (*self._scan.unknown.values(), *self._toolchain.unread.values())
        else:
            self.unknown.append(Unknown(self.folder, "it holds no build commands", named=True))

    def libraries(self) -> TreeLibraries | None:
        """None unless there are links to go by."""
        if not self.steps.links:
            return None
        blases = linked_blases(self._sdks, self._scan.links)
        return TreeLibraries(self.folder, title_of(self._configuration.tool), blases)

    def coverage(self) -> list[Checked]:
        if not self._configuration.has_finished:
            return [Checked("failed configurations", 1)]
        if self._is_assumed:
            return [Checked("configure logs", 1), Checked("sources", len(self.steps.compiles))]
        return [Checked("compile lines", len(self.steps.compiles)), Checked("link lines", len(self.steps.links))]

    def fresh_outputs(self) -> list[str]:
        """What was linked since the tree was last configured."""
        if self._is_assumed:
            built = folder_files(self._toolchain.target, self.folder, with_environments=False).files
        else:
            built = [step.output for step in self.steps.links if self._fs.is_file(step.output)]
        recipes = filter(self._fs.exists, {step.recipe for step in self.steps.compiles.values()})
        configured = max((self._fs.stat(path).st_mtime for path in recipes), default=0)
        return [path for path in built if self._fs.stat(path).st_mtime >= configured]

    @property
    def _is_assumed(self) -> bool:
        return any(step.is_assumed for step in self.steps.links)

    @cached_property
    def _scan(self) -> TreeScan:
        return TreeScan(self._toolchain, self._sdks, self.steps, self._build)

    def _build(self, compiled: str, linked: str) -> Build:
        """`compiled` and `linked` are the languages whose flags a fix would add to."""
        configuration = self._configuration
        places = configuration.flag_settings(compiled, linked)
        return Build(self._sdks.describer.setup, self._settings, (), *places, self._command, configuration.error)

    def _why_it_stopped(self) -> Iterator[BuildFact]:
        configuration = self._configuration
        if configuration.has_stopped_for_blas():
            if facts := list(self._failures.failed_test()):
                yield from facts
                return
            if unconfigured := self._failures.not_found():
                yield unconfigured
                return
        tool = title_of(configuration.tool)
        if configuration.error:
            reason = f"{tool} stopped, and not for want of a BLAS that could be named: {configuration.error}"
        else:
            reason = f"configuring did not finish, and the tree does not show why: run {tool} again"
        self.unknown.append(Unknown(self.folder, reason, named=True))

    def _without_its_blas(self) -> Iterator[BuildFact]:
        """It looked for a BLAS, and went on with none. That is as meant if it has its own, or if only MKL would do."""
        settings, links = self._configuration.settings, self._scan.links
        names = (posixpath.basename(step.source).lower() for step in self.steps.compiles.values())
        has_its_own = any(re.fullmatch(r"[sd]gemm\.(c|f|f90)", name) for name in names)
        is_linked = any(link.has_family("mkl") or link.has_family("blas") for link in links)
        if is_linked or has_its_own or (not links and self._configuration.has_found_blas()):
            return
        if facts := list(self._failures.failed_test()):
            yield from facts
        elif unconfigured := self._failures.not_found():
            is_optional = unconfigured.wants_mkl or any(map(declines_blas, settings))
            if unconfigured.asked_by or not is_optional:
                yield unconfigured

    def _with_another_blas(self) -> Iterator[BuildFact]:
        links = self._scan.links
        other = next((library for link in links for library in link.of_family("blas")), None)
        is_asked_for = any(map(asks_for_mkl, self._configuration.settings))
        if other and is_asked_for and not any(link.has_family("mkl") for link in links):
            yield from list(self._failures.failed_test()) or self._failures.passed_over(other)
