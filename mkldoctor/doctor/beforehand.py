"""The rules judge the machine after the install, but their fixes are pasted before it. Make them outlast it."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from mkldoctor.actions import Action, EditElf, Install, Pin, Run, Uninstall
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.formats.credentials import redacted
from mkldoctor.formats.requirements import Request, Wanted
from mkldoctor.gather.install.destination import Destination, is_set
from mkldoctor.gather.install.layout import placed
from mkldoctor.gather.install.needs import allows, required_by
from mkldoctor.gather.install.parcel import Parcel
from mkldoctor.gather.installers import python_installer
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical
from mkldoctor.text import command_line, listed


class Demand(NamedTuple):
    """A reason for the installer to bring a package."""

    requirement: Requirement
    origin: str
    wanted: Wanted | None = None  # if it is the user's own

    def __str__(self) -> str:
        file = self.wanted if self.wanted and self.wanted.location else None
        return f"{self.origin} asks for {file or f'{self.requirement.name}{self.requirement.specifier}'}"

    @property
    def is_editable(self) -> bool:
        return bool(self.wanted and self.wanted.kind == "index" and self.wanted.place and self.wanted.place.is_plain)


class Beforehand:
    def __init__(
        self, request: Request, arguments: Sequence[str], parcels: Sequence[Parcel], destination: Destination
    ) -> None:
        """`arguments` are those of the install that the user has in mind."""
        self._request = request
        self._arguments = arguments
        self._parcels = {parcel.name: parcel for parcel in parcels}
        self._destination = destination

    def demands(self, name: str) -> list[Demand]:
        return [demand for demand in self._demands if canonical(demand.requirement.name) == name]

    def is_undone(self, fix: Fix) -> bool:
        """Whether it pins a version that the install would replace again, whatever is edited."""
        return any(not demand.is_editable for pin in _pins(fix) for demand in self._against(pin))

    def adapted(self, finding: Finding) -> Finding:
        fixes = dict.fromkeys(new for old in finding.fixes for new in self._adapted(old))
        ordered = sorted(fixes, key=lambda one: (one.last_resort, not one.actions))
        return replace(finding, fixes=tuple(ordered))

    def _adapted(self, original: Fix) -> Iterator[Fix]:
        removed = [name for one in original.actions if isinstance(one, Uninstall) for name in one.names]
        if unwanted := [name for name in removed if name in self._parcels]:
            yield self._leave_out(unwanted[0], original)
        elif self.is_undone(original):
            yield from (self._ask_for(pin) for pin in _pins(original) if self._against(pin))
        elif not original.actions:
            yield original
        elif actions := [new for action in original.actions for new in self._in_time(action)]:
            yield self._with_the_install(original._replace(actions=tuple(actions)))

    def _in_time(self, action: Action) -> Iterator[Action]:
        if not isinstance(action, Install) or action.into:
            yield action
        elif action.again and any(pin.name in self._parcels for pin in action.pins):
            return  # the install is about to write those files anyway
        else:
            yield from (_rewrite(one, pin) for pin in action.pins for one in self._against(pin))
            yield action

    def _with_the_install(self, original: Fix) -> Fix:
        """A file can be edited only once it is there. Repeating the install then changes nothing."""
        edits = (at for at, one in enumerate(original.actions) if isinstance(one, EditElf) and one.path in self._paths)
        installer = python_installer(self._destination.target)
        if (first := next(edits, None)) is None or not installer:
            return original
        install = Run(redacted(command_line([*installer.program, "install", *installer.where, *self._arguments])))
        actions = (*original.actions[:first], install, *original.actions[first:])
        return original._replace(summary=f"{original.summary}, right after the install", actions=actions)

    def _ask_for(self, pin: Pin) -> Fix:
        reasons = listed([str(demand) for demand in self._against(pin)])
        return fix(f"change the install so that it takes {pin.name}=={pin.version}: now {reasons}")

    def _leave_out(self, name: str, original: Fix) -> Fix:
        demands = self.demands(name)
        summary = f"{original.summary}: leave {name} out of the install"
        if demands and all(demand.is_editable for demand in demands):
            return fix(summary, *(_rewrite(demand, None) for demand in demands))
        return fix(summary + (", with --no-deps" if any(not demand.wanted for demand in demands) else ""))

    def _against(self, pin: Pin) -> list[Demand]:
        upgrades = is_set(self._request.variables.get("PIP_UPGRADE"))
        return [
            demand
            for demand in self.demands(pin.name)
            if pin.version and (not allows(demand.requirement, pin.version) or (upgrades and demand.wanted))
        ]

    @cached_property
    def _demands(self) -> list[Demand]:
        request, destination = self._request, self._destination
        own = [one for one in (*request.wanted, *request.constraints) if destination.applies(one.requirement)]
        demands = [Demand(one.requirement, str(one.place or "the command line"), one) for one in own]
        for parcel in self._parcels.values():
            extras = [
                e for one in own if canonical(one.requirement.name) == parcel.name for e in one.requirement.extras
            ]
            origin = f"{parcel.name} {parcel.version}"
            demands += [Demand(one, origin) for one in required_by(parcel, destination, extras)]
        return demands

    @cached_property
    def _paths(self) -> set[str]:
        fs = self._destination.target.fs
        paths = [path for parcel in self._parcels.values() for path in placed(parcel, self._destination)]
        return {f"{fs.realpath(os.path.dirname(path))}/{os.path.basename(path)}" for path in paths}


def _pins(fix: Fix) -> list[Pin]:
    installs = (one for one in fix.actions if isinstance(one, Install) and not (one.into or one.installer.is_system))
    return [pin for install in installs for pin in install.pins]


def _rewrite(demand: Demand, pin: Pin | None) -> Run:
    """Pin a line of a requirements file, or make it a comment. Either way the other lines keep their numbers."""
    place = demand.wanted.place if demand.wanted else None
    assert place, "only an editable demand is rewritten"
    script = "s/^/# /"
    if pin:
        pinned = copy.copy(demand.requirement)
        pinned.specifier = SpecifierSet(f"=={pin.version}")
        script = "s/.*/" + re.sub(r"[/&\\]", r"\\\g<0>", str(pinned)) + "/"
    return Run(command_line(["sed", "-i", f"{place.line}{script}", os.path.abspath(place.file)]))


def retried(findings: Sequence[Finding], after: Target, is_undone: Callable[[Fix], bool]) -> list[Finding]:
    """Only a finding's first few fixes are tried and kept. Where the install undoes those, try its others."""
    from mkldoctor.gather.load.files import environment_files
    from mkldoctor.gather.load.inspection import Inspection, Question
    from mkldoctor.rules import diagnose
    from mkldoctor.verify import verified

    inspection = Inspection(after, Question(environment_files(after).files, with_frameworks=True))
    lasting = [
        replace(finding, fixes=tuple(one for one in finding.fixes if not is_undone(one)))
        for finding in diagnose(inspection.facts(), "load")
    ]
    tried = verified(lasting, after, lambda changed: diagnose(inspection.again(changed).facts(), "load"))
    others = {(finding.rule, finding.subject): finding.fixes for finding in tried}
    return [
        replace(one, fixes=(*[*filter(is_undone, one.fixes)][:1], *others.get((one.rule, one.subject), one.fixes)))
        for one in findings
    ]
