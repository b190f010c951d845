"""Why the installer would refuse a wheel."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename

from mkldoctor.atlas.packages import Pin
from mkldoctor.discovery.installers import python_installer
from mkldoctor.formats.wheel import Wheel
from mkldoctor.install.destination import OLD_MANYLINUX, Destination
from mkldoctor.install.facts import IncompatibleWheel

Difference = tuple[Literal["system", "processor", "libc", "glibc", "python"], str, str]
_LINUX = re.compile(r"(linux|manylinux\d+|manylinux_2_(\d+)|musllinux_\d+_\d+)_(.+)")
_SYSTEMS = {"macosx": "macOS", "win": "Windows", "win32": "Windows"}


def incompatibility(wheel: Wheel, destination: Destination) -> IncompatibleWheel | None:
    if not destination.accepts(wheel.tags):
        stated_by = "its tag is " + "-".join(os.path.basename(wheel.path).removesuffix(".whl").split("-")[-3:])
        difference = _difference(sorted(wheel.tags, key=str), destination)
    elif not _allows(wheel.requires_python, destination.full_version):
        stated_by = f"its metadata says Requires-Python: {wheel.requires_python}"
        difference = "python", f"Python {wheel.requires_python}", f"Python {destination.environment.version}"
    else:
        return None
    installer, fitting = python_installer(destination.target), max(_fitting(wheel, destination), default=None)
    return IncompatibleWheel(wheel.path, Pin(wheel.name, wheel.version), *difference, stated_by, installer, fitting)


def _allows(requires_python: str, version: str) -> bool:
    try:
        return SpecifierSet(requires_python).contains(version, prereleases=True)
    except InvalidSpecifier:  # pip ignores it too
        return True


def _difference(tags: list[Tag], destination: Destination) -> Difference:
    """The deepest one: the right Python is no use on the wrong processor."""
    if any(tag.platform in (*destination.platforms, "any") for tag in tags):
        return "python", _python(tags[0]), _python(Tag(destination.abi.rstrip("mut"), destination.abi, "any"))
    linux = [found for tag in tags if (found := _LINUX.fullmatch(tag.platform))]
    if not linux:
        return "system", _SYSTEMS.get(tags[0].platform.partition("_")[0], tags[0].platform), "Linux"
    if not (native := [found for found in linux if found[3] == destination.machine]):
        return "processor", linux[0][3], destination.machine
    minors = {name: minor for minor, name in OLD_MANYLINUX.items()}
    glibcs = [minor for found in native if (minor := int(found[2] or minors.get(found[1], 0)))]
    if destination.glibc is None:
        return "libc", "glibc" if glibcs else native[0][1], "musl"
    here = f"glibc {'.'.join(map(str, destination.glibc))}"
    return ("glibc", f"glibc 2.{min(glibcs)} or later", here) if glibcs else ("libc", "musl", here)


def _python(tag: Tag) -> str:
    if not (found := re.fullmatch(r"(cp|py|pp)(\d)(\d*)", tag.interpreter)):
        return tag.interpreter
    version = f"{found[2]}.{found[3]}".rstrip(".")
    variant = ""
    if tag.abi == "abi3":
        variant = " or later"
    elif tag.abi.endswith("t"):
        variant = " (free-threaded)"
    return f"{'PyPy' if found[1] == 'pp' else 'Python'} {version}{variant}"


def _fitting(wheel: Wheel, destination: Destination) -> Iterator[str]:
    folder, name = os.path.split(wheel.path)
    for path in glob.glob(glob.escape(os.path.join(folder, name.partition("-")[0])) + "-*.whl"):
        with suppress(ValueError):
            if path != wheel.path and destination.accepts(parse_wheel_filename(os.path.basename(path))[3]):
                yield os.path.abspath(path)
