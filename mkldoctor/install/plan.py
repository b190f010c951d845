"""All that an install would bring: the wheels that the user named, and what the installer adds to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from packaging.requirements import Requirement

from mkldoctor.atlas.wheels import KnownWheel, known_wheels
from mkldoctor.discovery.installers import python_installer
from mkldoctor.errors import InputError
from mkldoctor.finding import Unknown
from mkldoctor.formats.credentials import redacted
from mkldoctor.formats.requirements import InstallRequest, RequirementLine
from mkldoctor.formats.wheel import Wheel
from mkldoctor.install.dependencies import installed, unmet
from mkldoctor.install.destination import Destination, is_set
from mkldoctor.install.facts import IncompatibleWheel
from mkldoctor.install.staged_package import StagedPackage, from_atlas, unpack
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.wheel_compat import incompatibility
from mkldoctor.target.packages import canonical
from mkldoctor.text import listed, version_key

if TYPE_CHECKING:
    from mkldoctor.install.resolver import Resolver

_SECOND_GUESSES = ("PIP_UPGRADE", "PIP_FORCE_REINSTALL", "PIP_IGNORE_INSTALLED")
_STRICT_PIP = (24, 1)
_FROM_SOURCE = "it has no wheel here, and nothing is built; run `mkldoctor check` after the install"


@dataclass
class Plan:
    packages: list[StagedPackage] = field(default_factory=list)
    incompatible: list[IncompatibleWheel] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)
    uninspected: list[str] = field(default_factory=list)  # packages that will come too, whose files are not known
    builds: bool = False

    def add_source(self, name: str) -> None:
        self.add_own_code(name)
        self.uninspected.append(name)

    def add_own_code(self, name: str) -> None:
        """The project itself, which is built too, but is not taken to bring what its dependencies lack."""
        self.unknown.append(Unknown(name, _FROM_SOURCE))
        self.builds = True

    def add_unlisted(self, name: str) -> None:
        self.unknown.append(Unknown(name, "pip is to add it, which a list for conda says only in a comment"))
        self.uninspected.append(name)

    def add_unresolved(self, requirements: Sequence[Requirement], reason: str, *, named: bool) -> None:
        asked = [redacted(f"{requirement.name}{requirement.specifier}") for requirement in requirements]
        self.unknown.append(Unknown(listed(list(dict.fromkeys(asked)), limit=5) or "the requirements", reason, named))
        self.uninspected += [canonical(requirement.name) for requirement in requirements]


def plan_install(request: InstallRequest, destination: Destination, scratch: Scratch, keep: str | None) -> Plan:
    plan, wheels, wanted = Plan(), [], []
    for line in (line for line in request.wanted if destination.applies(line.requirement)):
        if line.legacy and not _takes_legacy_bounds(destination):
            raise InputError(line.legacy, f"only pip before 24.1 takes this; write {line.requirement}")
        if line.kind == "source":
            plan.add_source(str(line))
        elif request.is_locked and not keep and (known := _known_wheel(line)):
            plan.packages.append(from_atlas(known, "pip"))
        elif line.kind != "wheel":
            wanted.append(line)
        elif wheel := _usable(line.location, plan, destination, scratch):
            wheels.append(wheel)
            wanted.append(line)
    request = replace(request, wanted=wanted)
    missing = unmet([line.requirement for line in wanted], wheels, destination)
    if missing or _only_the_installer_knows(request):
        _resolve(_resolver(request, destination, scratch, keep), plan, missing)
    # An installer skips a wheel whose version is already there, but the user asks about this very file.
    fetched = {package.name for package in plan.packages}
    plan.packages += unpack([wheel for wheel in wheels if wheel.name not in fetched], "pip", scratch)
    return plan


def plan_alone(path: str, destination: Destination, scratch: Scratch) -> Plan:
    """One wheel, with no installer and no network."""
    plan = Plan()
    if wheel := _usable(path, plan, destination, scratch):
        plan.packages += unpack([wheel], "pip", scratch)
        if missing := unmet([Requirement(wheel.name)], [wheel], destination):
            reason = f"{wheel.name} requires what is not installed; `mkldoctor preinstall` fetches and checks it too"
            plan.add_unresolved(missing, reason, named=False)
    return plan


def _known_wheel(locked: RequirementLine) -> KnownWheel | None:
    """A lock's line has the hash of the best wheel first."""
    return known_wheels().get(locked.digests[0]) if locked.digests else None


def _usable(path: str, plan: Plan, destination: Destination, scratch: Scratch) -> Wheel | None:
    try:
        wheel = scratch.open_wheel(path)
    except InputError as error:
        plan.unknown.append(Unknown(error.subject, error.reason, named=True))
        plan.uninspected.append(path)
        return None
    if refusal := incompatibility(wheel, destination):
        plan.incompatible.append(refusal)
        plan.uninspected.append(wheel.name)
    return None if refusal else wheel


def _takes_legacy_bounds(destination: Destination) -> bool:
    """Whether the pip that will do the install is old enough. uv never takes them."""
    pip = installed(destination.target).get("pip")
    return bool(pip and version_key(pip.version) < _STRICT_PIP)


def _only_the_installer_knows(request: InstallRequest) -> bool:
    """Whether it may fetch or refuse something, although every requirement is met."""

    def is_special(line: RequirementLine) -> bool:
        return line.kind == "download" or "--hash" in line.text

    is_steered = request.constraints or any(is_set(request.variables.get(name)) for name in _SECOND_GUESSES)
    return bool(request.included or (request.wanted and is_steered)) or any(map(is_special, request.wanted))


def _resolver(request: InstallRequest, destination: Destination, scratch: Scratch, keep: str | None) -> Resolver:
    """The one that the user would install with, since each has index settings of its own."""
    from mkldoctor.install.installers import find_pip, find_tool
    from mkldoctor.install.pip_resolver import PipResolver
    from mkldoctor.install.uv_resolver import UvResolver

    installer = python_installer(destination.target)
    has_uv_index = any(name.startswith("UV_") and "INDEX" in name for name in request.variables)
    prefers_uv = installer and installer.kind == "uv" and not destination.target.is_image
    uv = find_tool("uv", destination.top)
    uv_serves = uv and destination.is_threaded_like_this_python
    # pip must not stand in for a uv that has its own index: it would ask PyPI for private names.
    needs_uv = has_uv_index and (destination.target.which("uv") or uv)
    kind = UvResolver if needs_uv or (uv_serves and (prefers_uv or not find_pip())) else PipResolver
    return kind(request, destination, scratch, keep)


def _resolve(resolver: Resolver, plan: Plan, missing: Sequence[Requirement]) -> None:
    from mkldoctor.install.tool_runs import ResolutionError

    try:
        plan.packages += resolver.fetch()
    except ResolutionError as error:
        plan.add_unresolved(missing, str(error), named=not error.needs_a_build)
        plan.builds |= error.needs_a_build
    for name in resolver.sources:
        plan.add_source(name)
