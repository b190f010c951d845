"""Files of other packages that an install would write over."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from mkldoctor.atlas.packages import Pin
from mkldoctor.atlas.products import is_math_library
from mkldoctor.discovery.machine_setup import owner_of
from mkldoctor.install.facts import OverwrittenFiles
from mkldoctor.target import Target
from mkldoctor.target.packages import WheelPackage, is_library_name


def overwrites(before: Target, after: Target, arriving: Sequence[str]) -> Iterator[OverwrittenFiles]:
    """`arriving` names the packages in the order in which they are installed."""
    order = {name: number for number, name in enumerate(arriving)}
    packages = sorted(after.packages.wheels, key=lambda package: order.get(package.name, -1))
    for number, newcomer in enumerate(packages):
        if newcomer.name not in order:
            continue
        tops = _top_folders(newcomer)
        neighbours = (other for other in packages[:number] if any(top in other.listing for top in tops))
        for owner in neighbours:
            if owner.name != newcomer.name and (paths := _clashes(owner, newcomer)):
                is_math = any(_does_math(target, path) for path in paths for target in (before, after))
                yield OverwrittenFiles(paths, Pin(newcomer.name, newcomer.version), owner_of(after, owner), is_math)


def _top_folders(package: WheelPackage) -> set[str]:
    """A record that names none of these shares no file with the package, and need not be parsed."""
    site = posixpath.dirname(package.folder) + "/"
    inside = {path.removeprefix(site).partition("/")[0] for path in package.files if path.startswith(site)}
    return inside | {posixpath.basename(path) for path in package.files if not path.startswith(site)}


def _clashes(owner: WheelPackage, newcomer: WheelPackage) -> tuple[str, ...]:
    shared = owner.files.keys() & newcomer.files.keys()
    differing = (path for path in shared if owner.files[path] != newcomer.files[path] and not path.endswith(".pyc"))
    return tuple(sorted(differing, key=lambda path: (not is_library_name(path), path)))


def _does_math(target: Target, path: str) -> bool:
    binary = target.binaries.get(path) if is_library_name(path) else None
    return bool(binary and any(map(is_math_library, binary.needed)))
