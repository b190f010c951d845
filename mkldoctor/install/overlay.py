"""The target as it would be after an install."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from mkldoctor.atlas.wheels import KnownFile
from mkldoctor.elf import Binary
from mkldoctor.fs import FileSystem, Overlay
from mkldoctor.install.destination import Destination
from mkldoctor.install.staged_package import StagedFile, StagedPackage
from mkldoctor.target import Target
from mkldoctor.target.packages import is_library_name


class LazyFile(Protocol):
    """A file whose bytes are worked out only if they are read. Few ever are."""

    @property
    def size(self) -> int: ...
    def read(self, offset: int, size: int) -> bytes: ...


def laid_over(destination: Destination, packages: Sequence[StagedPackage]) -> Target:
    arriving = {path: content for package in packages for path, content in _placed(package, destination).items()}
    kept_folders = {posixpath.dirname(path) for path in arriving}
    removed = {
        path: None for package in packages for path in _replaced(package, destination) if path not in kept_folders
    }
    written = {path: content for path, content in arriving.items() if isinstance(content, str | bytes)}
    packed = {path: content for path, content in arriving.items() if not isinstance(content, str | bytes)}
    known = {path: file.binary for path, file in packed.items() if isinstance(file, KnownFile) and file.binary}
    fs = LazyOverlay(Overlay(destination.target.fs, {**removed, **written}), packed)
    return seen_through(destination.target, fs, known)


def seen_through(target: Target, fs: FileSystem, stand_ins: Mapping[str, Binary] | None = None) -> Target:
    return replace(target, fs=fs, binaries=target.binaries.changed(fs, stand_ins or {}))


def paths_of(package: StagedPackage, destination: Destination) -> list[str]:
    return list(_placed(package, destination))


def libraries_of(package: StagedPackage, destination: Destination) -> list[str]:
    return [path for path in paths_of(package, destination) if is_library_name(path)]


def _placed(package: StagedPackage, destination: Destination) -> dict[str, StagedFile]:
    """Its files, by the paths that they would have."""
    site = destination.site
    return {
        posixpath.normpath(f"{site}/{place}") if place.startswith("..") else f"{site}/{place}": content
        for place, content in package.files.items()
    }


def _replaced(package: StagedPackage, destination: Destination) -> Iterator[str]:
    """An installer removes the version that it replaces, unless that belongs to another prefix."""
    for present in destination.target.packages.wheels:
        if present.name == package.name and posixpath.dirname(present.folder) == destination.site:
            yield from (present.folder, *present.files)


class LazyOverlay(Overlay):
    def __init__(self, base: FileSystem, members: Mapping[str, LazyFile]) -> None:
        super().__init__(base, dict.fromkeys(members, b""))
        self._members = {
            f"{base.realpath(posixpath.dirname(path))}/{posixpath.basename(path)}": member
            for path, member in members.items()
        }

    def stat(self, path: str) -> os.stat_result:
        if not (member := self._members.get(self.realpath(path))):
            return super().stat(path)
        return os.stat_result((stat.S_IFREG | 0o644, id(member), 0, 1, 0, 0, member.size, 0, 0, 0))

    def read(self, path: str, offset: int, size: int) -> bytes:
        member = self._members.get(self.realpath(path))
        return member.read(offset, size) if member else super().read(path, offset, size)
