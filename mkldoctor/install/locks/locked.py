"""The packages of a lock file, and the request that fetches exactly those."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename

from mkldoctor.errors import InputError
from mkldoctor.formats.requirements import InstallRequest, Place, RequirementLine
from mkldoctor.install.destination import Destination

_PYPI_FILES = "https://files.pythonhosted.org/"


class LockedWheel(NamedTuple):
    name: str  # of the file
    address: str  # empty where the lock names only an index
    digest: str  # such as `sha256:00ff`, or empty

    @classmethod
    def at(cls, place: str, digest: str, folder: str) -> LockedWheel:
        """`place` is an address, or a path from the lock's folder."""
        address = place if "://" in place else Path(os.path.normpath(os.path.join(folder, place))).as_uri()
        return cls(unquote(urlsplit(address).path).rpartition("/")[2], address, digest)

    @property
    def tags(self) -> frozenset[Tag]:
        with suppress(ValueError):
            return parse_wheel_filename(self.name)[3]
        return frozenset()


class LockedPackage(NamedTuple):
    name: str
    version: str
    wheels: Sequence[LockedWheel] = ()
    source: str = ""  # what is built if no wheel fits: its folder, or else its name
    index_url: str = ""  # unless that is PyPI, or the wheels have addresses


def holds(marker: str | None, destination: Destination, **chosen: frozenset[str]) -> bool:
    return not marker or destination.holds(Marker(marker), **chosen)


def locked_request(
    packages: Sequence[LockedPackage], path: str, destination: Destination, variables: Mapping[str, str]
) -> InstallRequest:
    request = InstallRequest(variables, is_locked=True)
    fitting: list[tuple[LockedPackage, list[LockedWheel]]] = []
    for package in packages:
        if wheels := [wheel for wheel in package.wheels if destination.accepts(wheel.tags)]:
            fitting.append((package, sorted(wheels, key=lambda wheel: destination.rank(wheel.tags))))
        elif package.source:
            request.wanted.append(RequirementLine(package.name, Requirement("source"), "source", package.source))
        else:
            here = f"Python {destination.environment.version} on {destination.platforms[0]}"
            raise InputError(
                path, f"{package.name} {package.version} is locked with no wheel for {here}, and no source"
            )
    has_hashes = all(wheel.digest for _, wheels in fitting for wheel in wheels)  # pip takes them for all, or for none
    for package, wheels in fitting:
        request.add_line(_line(package, wheels, has_hashes), Place(path, 1))
    if indexes := sorted({package.index_url for package, _ in fitting if package.index_url}):
        request.options += [f"--extra-index-url {''.join(_words([index]))}" for index in indexes]
        request.variables = {**variables, "UV_INDEX_STRATEGY": "unsafe-first-match"}  # the hashes make it safe
    return request


def _line(package: LockedPackage, wheels: Sequence[LockedWheel], has_hashes: bool) -> str:
    """PyPI's files are asked for by name, so that the user's mirror and the installer's cache serve."""
    best = wheels[0]
    is_by_name = not best.address or (has_hashes and best.address.startswith(_PYPI_FILES))
    wanted = [f"{package.name}=={package.version}"] if is_by_name else [package.name, "@", best.address]
    hashes = [f"--hash={wheel.digest}" for wheel in wheels if has_hashes]
    return " ".join(_words([*wanted, *hashes]))


def _words(texts: Sequence[str]) -> Iterator[str]:
    """They go into a requirements file, where a space would start an option."""
    for text in texts:
        if text.split() != [text] or texts[0].startswith("-"):
            raise ValueError(text)
        yield text
