"""Find the line of a manifest that brings a failing file, for an editor or a code review to show."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mkldoctor.finding import Evidence, Finding
from mkldoctor.formats.bounds import Bound
from mkldoctor.location import Location
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical

_SAYS_NO_DEPENDENCY = re.compile(r"\s*(#|(description|keywords|authors)\b)")


def with_manifest_line(finding: Finding, files: Sequence[str], after: Target) -> Finding:
    """The line names the file's package, or else the nearest one that leads to it."""
    owners = (after.packages.owner(place.path) for place in finding.locations)
    names = [canonical(owner.name) for owner in owners if owner]
    for file in files:
        lines = after.fs.text(file).split("\n")
        for name in _with_dependants(names[:1], after):
            if number := _line_naming(name, lines):
                place, through = Location(file, number), "" if name == names[0] else f", which brings {names[0]}"
                finding = finding.with_evidence(Evidence(f"{place} asks for {name}{through}"))
                return replace(finding, locations=(*finding.locations, place))
    top = [Location(file, 1) for file in files[:1] if after.fs.is_file(file)]
    return replace(finding, locations=(*finding.locations, *top))


def _with_dependants(names: list[str], after: Target) -> Iterator[str]:
    dependants: dict[str, list[str]] = {}
    for package in after.packages.installed if names else ():
        for bound in filter(None, map(Bound.parse, package.requirements)):
            if not bound.is_for_an_extra:
                dependants.setdefault(canonical(bound.name), []).append(canonical(package.name))
    queue = list(names)
    for name in queue:
        yield name
        queue += [dependant for dependant in dependants.get(name, ()) if dependant not in queue]


def _line_naming(name: str, lines: Sequence[str]) -> int | None:
    """As a key, a list's item, a quoted requirement, or the start of a package's file name."""
    spelled = "[-_.]".join(map(re.escape, name.split("-")))
    naming = re.compile(rf"""(?:^ *(?:- +)?|["']|::){spelled}(?![\w.-])|/{spelled}-\d""", re.I)
    numbers = (number for number, line in enumerate(lines, 1) if naming.search(line))
    return next((number for number in numbers if not _SAYS_NO_DEPENDENCY.match(lines[number - 1])), None)
