"""Numerical packages that lack the extension module which their import needs: it is gone, or for another Python."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.discovery.describe import Describer
from mkldoctor.load.roots import Opening, Root, python_of_extension
from mkldoctor.target import Target
from mkldoctor.target.python_path import PathEntry

if TYPE_CHECKING:
    from mkldoctor.load.facts import ForeignPackages


class _Copy(NamedTuple):
    entry: PathEntry
    files: list[str]  # the module's, one for each Python that it was built for


class FirstExtensions:
    def __init__(self, target: Target, packages: Iterable[str]) -> None:
        self._target = target
        environment = target.environment
        self._python = environment.python if environment else None
        self._version = environment.version if environment else ""
        self._copies = {package: self._copies_of(package) for package in packages if self._python}

    def lost(self) -> Iterator[Root]:
        """An import for each whose file was installed and is gone."""
        for package, copies in self._copies.items():
            if copies and not copies[0].files:
                folder = f"{copies[0].entry.folder}/{package}"
                for path in self._target.packages.lost_in(folder):
                    if fnmatchcase(path[len(folder) + 1 :], FIRST_EXTENSIONS[package]):
                        root = Root(package, path, self._python, (Opening(path),), package=folder, is_math=True)
                        yield root.importing(package)

    def foreign(self, describer: Describer) -> Iterator[ForeignPackages]:
        """Python takes the first folder that has the package, and there passes over a module with another's tag."""
        ahead = {package: list(takewhile(self._is_foreign, copies)) for package, copies in self._copies.items()}
        if not any(ahead.values()):
            return
        from mkldoctor.load.facts import ForeignCopy, ForeignPackages

        found = [
            ForeignCopy(package, describer.library(copy.files[0]), _release(copy.files[0]), copy.entry.in_variable)
            for package, copies in ahead.items()
            for copy in copies
        ]
        without = [package for package, copies in ahead.items() if copies and copies == self._copies[package]]
        yield ForeignPackages(tuple(found), tuple(without), self._version)

    def _copies_of(self, package: str) -> list[_Copy]:
        fs, entries = self._target.fs, self._target.python_path.holding(package)
        return [_Copy(entry, fs.glob(f"{entry.folder}/{package}", FIRST_EXTENSIONS[package])) for entry in entries]

    def _is_foreign(self, copy: _Copy) -> bool:
        return bool(copy.files) and all(_release(file) not in ("", self._version) for file in copy.files)


def _release(file: str) -> str:
    """`3.11`, or empty if any Python may take it."""
    tag = python_of_extension(posixpath.basename(file))
    return f"{tag[:1]}.{tag[1:]}" if tag else ""
