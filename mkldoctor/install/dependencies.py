"""What is installed and what is required. Choosing versions is left to the installer."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, Protocol

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion

from mkldoctor.install.destination import Destination
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical


class Distribution(Protocol):
    """An installed package, a wheel or a staged package."""

    @property
    def name(self) -> str: ...
    @property
    def version(self) -> str: ...
    @property
    def requirements(self) -> Sequence[str]: ...


class NamedPackage(NamedTuple):
    """A package of which only the name and version are known."""

    name: str
    version: str
    requirements: Sequence[str] = ()


def installed(target: Target) -> dict[str, Distribution]:
    """What pip sees, which is not what only conda knows of."""
    sites = target.environment.site_folders if target.environment else ()
    eggs = (posixpath.basename(path) for site in sites for path in target.fs.glob(site, "*-*.egg-info"))
    old_style = (
        NamedPackage(canonical(egg.split("-")[0]), egg.removesuffix(".egg-info").split("-")[1]) for egg in eggs
    )
    packages: list[Distribution] = [*old_style, *reversed(target.packages.wheels)]
    return {package.name: package for package in packages}


def metadata_of(package: Distribution) -> bytes:
    """As much of its METADATA as an installer needs to resolve."""
    extras = {extra for line in package.requirements for extra in re.findall(r"""extra *== *['"]([\w.-]+)""", line)}
    lines = ["Metadata-Version: 2.1", f"Name: {package.name}", f"Version: {package.version}"]
    lines += [f"Provides-Extra: {extra}" for extra in sorted(extras)]
    lines += [f"Requires-Dist: {line}" for line in package.requirements]
    return "\n".join([*lines, ""]).encode(errors="replace")


def required_by(package: Distribution, destination: Destination, extras: Iterable[str] = ()) -> Iterator[Requirement]:
    for line in package.requirements:
        with suppress(InvalidRequirement):
            if destination.applies(requirement := Requirement(line), extras):
                yield requirement


def unmet(
    requirements: Iterable[Requirement], arriving: Iterable[Distribution], destination: Destination
) -> list[Requirement]:
    """The direct and transitive requirements that no installed or arriving package satisfies."""
    present = installed(destination.target) | {package.name: package for package in arriving}
    missing, followed = [], set()
    queue = list(requirements)
    for requirement in queue:
        package = present.get(canonical(requirement.name))
        if not package or not allows(requirement, package.version):
            missing.append(requirement)
        elif (key := (package.name, frozenset(requirement.extras))) not in followed:
            followed.add(key)
            queue += required_by(package, destination, requirement.extras)
    return missing


def allows(requirement: Requirement, version: str) -> bool:
    try:
        return not requirement.specifier or requirement.specifier.contains(version, prereleases=True)
    except InvalidVersion:
        return False
