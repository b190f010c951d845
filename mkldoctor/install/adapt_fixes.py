"""Adapt fixes that were found for the machine after an install, so that they can be pasted before it."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from mkldoctor.actions.base import Action
from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.files import ReplaceLine
from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.atlas.installers import PLAIN_PIP
from mkldoctor.atlas.packages import Pin
from mkldoctor.discovery.installers import python_installer
from mkldoctor.finding import Evidence, Finding, Fix, Report, fix
from mkldoctor.formats.credentials import redacted
from mkldoctor.formats.requirements import InstallRequest, RequirementLine
from mkldoctor.install.dependencies import allows, installed, required_by
from mkldoctor.install.destination import Destination, is_set
from mkldoctor.install.manifest_lines import with_its_line
from mkldoctor.install.overlay import libraries_of, paths_of
from mkldoctor.install.staged_package import StagedPackage
from mkldoctor.load.check import check_environment
from mkldoctor.location import Location
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical
from mkldoctor.text import listed

_ALREADY_SO = "This is so already, without the install."


class RequirementSource(NamedTuple):
    """A reason for the installer to bring a package."""

    requirement: Requirement
    origin: str
    wanted: RequirementLine | None = None  # if it is the user's own
    package: str | None = None  # or else the one that requires it

    def __str__(self) -> str:
        file = self.wanted if self.wanted and self.wanted.location else None
        return f"{self.origin} asks for {file or f'{self.requirement.name}{self.requirement.specifier}'}"

    @property
    def is_editable(self) -> bool:
        return bool(self.wanted and self.wanted.kind == "index" and self.wanted.place and self.wanted.place.is_plain)


class FixAdapter:
    def __init__(
        self, request: InstallRequest, packages: Sequence[StagedPackage], destination: Destination, after: Target
    ) -> None:
        self._request = request
        self._packages = {package.name: package for package in packages}
        self._destination = destination
        self._after = after

    def adapted(self, report: Report) -> Report:
        """Each finding says what part the install plays in it, and has fixes that can be pasted now."""
        if not (self._packages and (report.count("error") or report.count("warning"))):
            return report
        present = {(old.key, old.locations) for old in check_environment(self._destination.target).findings}
        unwanted = {name for finding in report.findings for first in finding.fixes[:1] for name in _removals(first)}
        files = list(dict.fromkeys(line.place.file for line in self._request.wanted if line.place))
        findings = []
        for finding in report.findings:
            part = [_ALREADY_SO] if (finding.key, finding.locations) in present else self._part_played(finding)
            fixes = dict.fromkeys(new for old in finding.fixes for new in self._adapted(old, unwanted))
            ordered = sorted(fixes, key=lambda adapted: (adapted.last_resort, not adapted.actions))
            finding = with_its_line(finding, files, self._after)
            findings.append(replace(finding.with_evidence(*map(Evidence, part)), fixes=tuple(ordered)))
        return replace(report, findings=tuple(findings))

    def _part_played(self, finding: Finding) -> list[str]:
        involved = {location.path for location in finding.locations}
        present = installed(self._destination.target)
        lines = []
        for name, package in self._packages.items():
            if involved.intersection(paths_of(package, self._destination)):
                instead = f" in place of {present[name].version}" if name in present else ""
                because = "".join(f": {source}" for source in self._sources_of(name)[:1])
                lines.append(f"The install brings {name} {package.version}{instead}{because}")
        return lines

    def is_undone(self, original: Fix) -> bool:
        """Whether it pins a version that the install would replace again, whatever is edited."""
        return any(not source.is_editable for pin in _pins(original) for source in self._against(pin))

    def _adapted(self, original: Fix, unwanted: Set[str]) -> Iterator[Fix]:
        if name := next((name for name in _removals(original) if name in self._packages), None):
            yield self._leave_out(name, original, unwanted)
        elif self.is_undone(original):
            yield from (self._ask_for(pin) for pin in _pins(original) if self._against(pin))
        elif not original.actions:
            yield original
        elif actions := [new for action in original.actions for new in self._in_time(action)]:
            yield self._with_the_install(original._replace(actions=tuple(actions)))

    def _in_time(self, action: Action) -> Iterator[Action]:
        if not isinstance(action, Install) or action.into:
            yield action
        elif action.again and any(pin.name in self._packages for pin in action.pins):
            return  # the install is about to write those files anyway
        else:
            yield from (_rewrite(source, pin) for pin in action.pins for source in self._against(pin))
            # The files of this install are the source, and are edited above.
            yield replace(action, installer=action.installer._replace(package_list=None))

    def _with_the_install(self, original: Fix) -> Fix:
        """A file can be edited only once it is there. Repeating the install then changes nothing."""
        edits = (
            at
            for at, action in enumerate(original.actions)
            if isinstance(action, EditElf) and action.path in self._paths
        )
        if (first := next(edits, None)) is None:
            return original
        install = self._install(*self._request.arguments)
        actions = (*original.actions[:first], install, *original.actions[first:])
        return original._replace(actions=actions).extended(", right after the install")

    def _ask_for(self, pin: Pin) -> Fix:
        reasons = listed([str(source) for source in self._against(pin)])
        return fix(f"change the install so that it takes {pin.name}=={pin.version}: now {reasons}")

    def _leave_out(self, name: str, original: Fix, unwanted: Set[str]) -> Fix:
        """Removing it beforehand would do nothing."""
        sources = self._sources_of(name)
        advice = original.in_words(f": leave {name} out of the install")
        if sources and all(source.is_editable for source in sources):
            return advice.extended("", *(_rewrite(source, None) for source in sources))
        asked = {canonical(line.requirement.name) for line in self._request.wanted}
        if asked & {name, *unwanted}:
            return advice
        pins = [f"{package.name}=={package.version}" for package in self._behind(asked, {name, *unwanted})]
        return advice.extended(
            ", by running this in its place", self._install("--no-deps", *self._request.arguments, *pins)
        )

    def _behind(self, asked: Set[str], unwanted: Set[str]) -> Iterator[StagedPackage]:
        """What these packages bring along, other than through the unwanted ones."""
        queue = sorted(asked)
        for name in queue:
            for source in (required for required in self._sources if required.package == name):
                if (other := canonical(source.requirement.name)) in self._packages.keys() - unwanted - set(queue):
                    queue.append(other)
                    yield self._packages[other]

    def _install(self, *arguments: str) -> Install:
        pip = python_installer(self._destination.target) or PLAIN_PIP
        return Install(pip, (), options=tuple(map(redacted, arguments)))

    def _against(self, pin: Pin) -> list[RequirementSource]:
        upgrades = is_set(self._request.variables.get("PIP_UPGRADE"))
        return [
            source
            for source in self._sources_of(pin.name)
            if pin.version and (not allows(source.requirement, pin.version) or (upgrades and source.wanted))
        ]

    def _sources_of(self, name: str) -> list[RequirementSource]:
        return [source for source in self._sources if canonical(source.requirement.name) == name]

    @cached_property
    def _sources(self) -> list[RequirementSource]:
        request, destination = self._request, self._destination
        own = [line for line in (*request.wanted, *request.constraints) if destination.applies(line.requirement)]
        sources = [RequirementSource(line.requirement, str(line.place or "the command line"), line) for line in own]
        for package in self._packages.values():
            extras = [
                e for line in own if canonical(line.requirement.name) == package.name for e in line.requirement.extras
            ]
            origin = f"{package.name} {package.version}"
            sources += [
                RequirementSource(requirement, origin, package=package.name)
                for requirement in required_by(package, destination, extras)
            ]
        return sources

    @cached_property
    def _paths(self) -> set[str]:
        fs = self._destination.target.fs
        paths = [path for package in self._packages.values() for path in libraries_of(package, self._destination)]
        return {f"{fs.realpath(os.path.dirname(path))}/{os.path.basename(path)}" for path in paths}


def _removals(fix: Fix) -> list[str]:
    return [name for action in fix.actions if isinstance(action, Uninstall) for name in action.names]


def _pins(fix: Fix) -> list[Pin]:
    installs = (
        action
        for action in fix.actions
        if isinstance(action, Install) and not (action.into or action.installer.is_system)
    )
    return [pin for install in installs for pin in install.pins]


def _rewrite(source: RequirementSource, pin: Pin | None) -> ReplaceLine:
    """Pin a line of a requirements file, or make it a comment."""
    place = source.wanted.place if source.wanted else None
    assert place, "only an editable requirement is rewritten"
    location = Location(os.path.abspath(place.file), place.line)
    if not pin:
        return ReplaceLine(location, None)
    pinned = copy.copy(source.requirement)
    pinned.specifier = SpecifierSet(f"=={pin.version}")
    return ReplaceLine(location, str(pinned))
