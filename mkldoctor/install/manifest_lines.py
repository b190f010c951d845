"""Find the line of a manifest that brings a failing file, for an editor or a code review to show."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.finding import Evidence, Finding
from mkldoctor.formats.bounds import Bound
from mkldoctor.fs import FileSystem
from mkldoctor.location import Location
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical

_SAYS_NO_DEPENDENCY = re.compile(r"\s*(#|(description|keywords|authors)\b)")


class Declaration(NamedTuple):
    place: Location
    name: str
    brings: str  # the package of the failing file, which may be the same one

    def __str__(self) -> str:
        return f"{self.place} asks for {self.name}" + (
            f", which brings {self.brings}" if self.brings != self.name else ""
        )


def with_its_line(finding: Finding, files: Sequence[str], after: Target) -> Finding:
    """Of one of these files; or with the start of the first, if none of their lines leads to it."""
    if declaration := _declaration_behind(finding, files, after):
        return _also_at(finding, declaration.place).with_evidence(Evidence(str(declaration)))
    return _also_at(finding, Location(os.path.abspath(files[0]), 1)) if files else finding


def _declaration_behind(finding: Finding, files: Sequence[str], after: Target) -> Declaration | None:
    """The line that names the failing file's package, or else the nearest one that leads to it."""
    owners = (after.packages.owner(place.path) for place in finding.locations)
    if not (owner := next(filter(None, owners), None)):
        return None
    names = list(_with_dependants(canonical(owner.name), after))
    for file in files:
        lines = FileSystem().text(os.path.abspath(file)).split("\n")
        for name in names:
            if number := _line_naming(name, lines):
                return Declaration(Location(os.path.abspath(file), number), name, names[0])
    return None


def _also_at(finding: Finding, place: Location) -> Finding:
    return replace(finding, locations=(*finding.locations, place))


def _with_dependants(package_name: str, after: Target) -> Iterator[str]:
    dependants: dict[str, list[str]] = {}
    for package in after.packages.installed:
        for bound in filter(None, map(Bound.parse, package.requirements)):
            if not bound.is_for_an_extra:
                dependants.setdefault(canonical(bound.name), []).append(canonical(package.name))
    queue = [package_name]
    for name in queue:
        yield name
        queue += [dependant for dependant in dependants.get(name, ()) if dependant not in queue]


def _line_naming(name: str, lines: Sequence[str]) -> int | None:
    """As a key, a list's item, a quoted requirement, or the start of a package's file name."""
    spelled = "[-_.]".join(map(re.escape, name.split("-")))
    naming = re.compile(rf"""(?:^ *(?:- +)?|["']|::){spelled}(?![\w.-])|/{spelled}-\d""", re.I)
    numbers = (number for number, line in enumerate(lines, 1) if naming.search(line))
    return next((number for number in numbers if not _SAYS_NO_DEPENDENCY.match(lines[number - 1])), None)
