"""The rules judge the machine after the install, but their fixes are pasted before it. Make them outlast it."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from mkldoctor.actions import Action, EditElf, Install, Installer, Pin, Run, Uninstall
from mkldoctor.commands.check import check_environment
from mkldoctor.discovery.files import environment_files
from mkldoctor.discovery.installers import python_installer
from mkldoctor.engine import diagnose
from mkldoctor.finding import Finding, Fix, Report, fix
from mkldoctor.formats.credentials import redacted
from mkldoctor.formats.requirements import InstallRequest, RequirementLine
from mkldoctor.install.dependencies import allows, installed, required_by
from mkldoctor.install.destination import Destination, is_set
from mkldoctor.install.overlay import libraries_of
from mkldoctor.install.staged_package import StagedPackage
from mkldoctor.load.scan import Scan, ScanRequest
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical
from mkldoctor.text import command_line, listed

_ALREADY_SO = "This is so already, without the install."


class RequirementSource(NamedTuple):
    """A reason for the installer to bring a package."""

    requirement: Requirement
    origin: str
    wanted: RequirementLine | None = None  # if it is the user's own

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

    def reworded(self, report: Report) -> Report:
        """Each finding says what part the install plays in it, and has fixes that can be pasted now."""
        if not (self._packages and (report.count("error") or report.count("warning"))):
            return report
        findings = list(report.findings)
        if any(self._is_undone(one) for finding in findings for one in finding.fixes):
            findings = _retried(findings, self._after, self._is_undone)
        already = {finding.summary for finding in check_environment(self._destination.target).findings}
        unwanted = {name for finding in findings for one in finding.fixes[:1] for name in _removals(one)}
        for number, finding in enumerate(findings):
            part = [_ALREADY_SO] if finding.summary in already else self._part_played(finding)
            fixes = dict.fromkeys(new for old in finding.fixes for new in self._adapted(old, unwanted))
            ordered = sorted(fixes, key=lambda one: (one.last_resort, not one.actions))
            findings[number] = replace(finding, evidence=(*finding.evidence, *part), fixes=tuple(ordered))
        return replace(report, findings=tuple(findings))

    def _part_played(self, finding: Finding) -> list[str]:
        said, present = " ".join([finding.summary, *finding.evidence]), installed(self._destination.target)
        lines = []
        for name, package in self._packages.items():
            if any(word in said for word in (f"{name} {package.version}", *libraries_of(package, self._destination))):
                instead = f" in place of {present[name].version}" if name in present else ""
                because = "".join(f": {demand}" for demand in self._demands_for(name)[:1])
                lines.append(f"The install brings {name} {package.version}{instead}{because}")
        return lines

    def _is_undone(self, original: Fix) -> bool:
        """Whether it pins a version that the install would replace again, whatever is edited."""
        return any(not demand.is_editable for pin in _pins(original) for demand in self._against(pin))

    def _adapted(self, original: Fix, unwanted: Set[str]) -> Iterator[Fix]:
        if name := next((name for name in _removals(original) if name in self._packages), None):
            yield self._leave_out(name, original, unwanted)
        elif self._is_undone(original):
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
            yield from (_rewrite(one, pin) for pin in action.pins for one in self._against(pin))
            yield action

    def _with_the_install(self, original: Fix) -> Fix:
        """A file can be edited only once it is there. Repeating the install then changes nothing."""
        edits = (at for at, one in enumerate(original.actions) if isinstance(one, EditElf) and one.path in self._paths)
        if (first := next(edits, None)) is None:
            return original
        install = self._install(*self._request.arguments)
        actions = (*original.actions[:first], install, *original.actions[first:])
        return original._replace(summary=f"{original.summary}, right after the install", actions=actions)

    def _ask_for(self, pin: Pin) -> Fix:
        reasons = listed([str(demand) for demand in self._against(pin)])
        return fix(f"change the install so that it takes {pin.name}=={pin.version}: now {reasons}")

    def _leave_out(self, name: str, original: Fix, unwanted: Set[str]) -> Fix:
        """Removing it beforehand would do nothing."""
        demands = self._demands_for(name)
        summary = f"{original.summary}: leave {name} out of the install"
        if demands and all(demand.is_editable for demand in demands):
            return fix(summary, *(_rewrite(demand, None) for demand in demands))
        asked = {canonical(one.requirement.name) for one in self._request.wanted}
        if asked & {name, *unwanted}:
            return fix(summary)
        pins = [f"{package.name}=={package.version}" for package in self._behind(asked, {name, *unwanted})]
        return fix(
            f"{summary}, by running this in its place", self._install("--no-deps", *self._request.arguments, *pins)
        )

    def _behind(self, asked: Set[str], unwanted: Set[str]) -> Iterator[StagedPackage]:
        """What these packages bring along, other than through the unwanted ones."""
        queue = sorted(asked)
        for name in queue:
            for demand in (one for one in self._demands if one.origin.startswith(f"{name} ") and not one.wanted):
                if (other := canonical(demand.requirement.name)) in self._packages.keys() - unwanted - set(queue):
                    queue.append(other)
                    yield self._packages[other]

    def _install(self, *arguments: str) -> Run:
        pip = python_installer(self._destination.target) or Installer("pip", ("pip",))
        return Run(redacted(command_line([*pip.program, "install", *pip.where, *arguments])))

    def _against(self, pin: Pin) -> list[RequirementSource]:
        upgrades = is_set(self._request.variables.get("PIP_UPGRADE"))
        return [
            demand
            for demand in self._demands_for(pin.name)
            if pin.version and (not allows(demand.requirement, pin.version) or (upgrades and demand.wanted))
        ]

    def _demands_for(self, name: str) -> list[RequirementSource]:
        return [demand for demand in self._demands if canonical(demand.requirement.name) == name]

    @cached_property
    def _demands(self) -> list[RequirementSource]:
        request, destination = self._request, self._destination
        own = [one for one in (*request.wanted, *request.constraints) if destination.applies(one.requirement)]
        demands = [RequirementSource(one.requirement, str(one.place or "the command line"), one) for one in own]
        for package in self._packages.values():
            extras = [
                e for one in own if canonical(one.requirement.name) == package.name for e in one.requirement.extras
            ]
            origin = f"{package.name} {package.version}"
            demands += [RequirementSource(one, origin) for one in required_by(package, destination, extras)]
        return demands

    @cached_property
    def _paths(self) -> set[str]:
        fs = self._destination.target.fs
        paths = [path for package in self._packages.values() for path in libraries_of(package, self._destination)]
        return {f"{fs.realpath(os.path.dirname(path))}/{os.path.basename(path)}" for path in paths}


def _removals(fix: Fix) -> list[str]:
    return [name for one in fix.actions if isinstance(one, Uninstall) for name in one.names]


def _pins(fix: Fix) -> list[Pin]:
    installs = (one for one in fix.actions if isinstance(one, Install) and not (one.into or one.installer.is_system))
    return [pin for install in installs for pin in install.pins]


def _rewrite(demand: RequirementSource, pin: Pin | None) -> Run:
    """Pin a line of a requirements file, or make it a comment. Either way the other lines keep their numbers."""
    place = demand.wanted.place if demand.wanted else None
    assert place, "only an editable demand is rewritten"
    script = "s/^/# /"
    if pin:
        pinned = copy.copy(demand.requirement)
        pinned.specifier = SpecifierSet(f"=={pin.version}")
        script = "s/.*/" + re.sub(r"[/&\\]", r"\\\g<0>", str(pinned)) + "/"
    return Run(command_line(["sed", "-i", f"{place.line}{script}", os.path.abspath(place.file)]))


def _retried(findings: Sequence[Finding], after: Target, is_undone: Callable[[Fix], bool]) -> list[Finding]:
    """Only a finding's first few fixes are tried and kept. Where the install undoes those, try its others."""
    from mkldoctor.verify import verified

    scan = Scan(after, ScanRequest(environment_files(after).files, with_frameworks=True))
    lasting = [
        replace(finding, fixes=tuple(one for one in finding.fixes if not is_undone(one)))
        for finding in diagnose(scan.facts(), "load")
    ]
    tried = verified(lasting, after, lambda changed: diagnose(scan.again(changed).facts(), "load"))
    others = {(finding.rule, finding.subject): finding.fixes for finding in tried}
    return [
        replace(one, fixes=(*[*filter(is_undone, one.fixes)][:1], *others.get((one.rule, one.subject), one.fixes)))
        for one in findings
    ]
