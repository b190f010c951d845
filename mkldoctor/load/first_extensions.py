"""Numerical packages that lack the extension module which their import needs: it is gone, or for another Python."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import TYPE_CHECKING

from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.discovery.describe import Describer
from mkldoctor.load.roots import Opening, Root, python_of_extension
from mkldoctor.target import Target

if TYPE_CHECKING:
    from mkldoctor.load.facts import ForeignPackages


class FirstExtensions:
    def __init__(self, target: Target) -> None:
        self._target = target
        environment = target.environment
        self._python = environment.python if environment else None
        self._version = environment.version if environment else ""
        value = target.variables.get("PYTHONPATH")
        self._entries = value.split(":") if value else []  # an empty one is the working folder
        listed = {posixpath.normpath(target.absolute(entry)) for entry in self._entries}
        own = (*environment.site_folders, *environment.source_folders) if environment else ()
        path = [*self._entries, *(folder for folder in own if folder not in listed)] if self._python else []
        # For each package: the folders of Python's path that have it, in order, each with the module's files.
        self._copies = {module: list(self._copies_of(module, path)) for module in FIRST_EXTENSIONS}

    def lost(self) -> Iterator[Root]:
        """An import for each whose file was installed and is gone."""
        for module, copies in self._copies.items():
            if copies and not copies[0][1]:
                package = f"{self._target.absolute(copies[0][0])}/{module}"
                recorded = (path for owner in self._target.packages.installed for path in owner.libraries)
                inside = (path for path in recorded if path.startswith(f"{package}/"))
                for path in inside:
                    if fnmatchcase(path[len(package) + 1 :], FIRST_EXTENSIONS[module]):
                        root = Root(module, path, self._python, (Opening(path),), package=package, is_math=True)
                        yield root.importing(module)

    def foreign(self, describer: Describer) -> Iterator[ForeignPackages]:
        """Python takes the first folder that has the package, and there passes over a module with another's tag."""
        ahead = {module: list(takewhile(self._is_foreign, copies)) for module, copies in self._copies.items()}
        if not any(ahead.values()):
            return
        from mkldoctor.load.facts import ForeignCopy, ForeignPackages

        found = [
            ForeignCopy(module, describer.library(files[0]), _release(files[0]), at if at in self._entries else None)
            for module, copies in ahead.items()
            for at, files in copies
        ]
        without = [module for module, copies in ahead.items() if copies and copies == self._copies[module]]
        yield ForeignPackages(tuple(found), tuple(without), self._version)

    def _copies_of(self, module: str, path: list[str]) -> Iterator[tuple[str, list[str]]]:
        for entry in path:
            package = f"{self._target.absolute(entry)}/{module}"
            if self._target.fs.is_file(f"{package}/__init__.py"):
                yield entry, self._target.fs.glob(package, FIRST_EXTENSIONS[module])

    def _is_foreign(self, copy: tuple[str, list[str]]) -> bool:
        return bool(copy[1]) and all(_release(file) not in ("", self._version) for file in copy[1])


def _release(file: str) -> str:
    """`3.11`, or empty if any Python may take it."""
    tag = python_of_extension(posixpath.basename(file))
    return f"{tag[:1]}.{tag[1:]}" if tag else ""
