"""The folders that an environment's Python imports from, in its order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkldoctor.fs import FileSystem
from mkldoctor.target.environment import Environment

_JOINS_OTHER_COPIES = re.compile(r"\b__path__\s*(\+?=|\.|\[.*\]\s*=)|declare_namespace")
_NO_PACKAGES = ("bin", "__pycache__")  # `pip install --target` leaves them


class PathEntry(NamedTuple):
    folder: str
    in_variable: str | None = None  # as PYTHONPATH spells it; an empty entry is the working folder


class HiddenPackage(NamedTuple):
    name: str
    parent: str  # the folder of Python's path that it is in
    first: PathEntry  # where Python finds another copy before that

    @property
    def folder(self) -> str:
        return f"{self.parent}/{self.name}"

    @property
    def taken_instead(self) -> str:
        return f"{self.first.folder}/{self.name}"


class PythonPath:
    def __init__(
        self, fs: FileSystem, environment: Environment | None, variable: str, absolute: Callable[[str], str]
    ) -> None:
        self._fs = fs
        self._own = (*environment.site_folders, *environment.source_folders) if environment else ()
        listed = [PathEntry(absolute(entry), entry) for entry in variable.split(":")] if variable and self._own else []
        ahead = {entry.folder for entry in listed}
        self._entries = [*listed, *(PathEntry(folder) for folder in self._own if folder not in ahead)]

    @property
    def checked_folders(self) -> list[str]:
        """Each once, and without the working folder unless it is named."""
        return list(dict.fromkeys(entry.folder for entry in self._entries if entry.folder in self._own))

    def holding(self, package: str) -> list[PathEntry]:
        """Python passes over a folder of that name that has no `__init__.py`, if a later one has."""
        return [entry for entry in self._entries if self._fs.is_file(f"{entry.folder}/{package}/__init__.py")]

    def folder_of(self, package: str) -> str | None:
        """That of the copy which Python takes."""
        return next((f"{entry.folder}/{package}" for entry in self.holding(package)), None)

    def hidden(self) -> Iterator[HiddenPackage]:
        """The packages that Python never gets to."""
        folders = self.checked_folders
        copies = Counter(name for folder in folders for name in self._fs.names(folder)) if len(folders) > 1 else {}
        for name in sorted(name for name, count in copies.items() if count > 1):
            holders = [entry for entry in self.holding(name) if entry.folder in folders]
            parents = dict.fromkeys(entry.folder for entry in holders)
            packages = (HiddenPackage(name, parent, holders[0]) for parent in parents)
            yield from filter(self._is_out_of_reach, packages)

    def can_do_without(self, folder: str) -> bool:
        """Whether all that can be imported from it is in another folder too."""
        others = {name for other in self.checked_folders if other != folder for name in self._fs.names(other)}
        own = set(self._fs.names(folder)) - others
        packages = (name for name in own if name not in _NO_PACKAGES and name.isidentifier())
        has_package = any(self._fs.is_dir(f"{folder}/{name}") for name in packages)
        return not has_package and not any(name.endswith((".py", ".so", ".pth")) for name in own)

    def _is_out_of_reach(self, package: HiddenPackage) -> bool:
        fs, taken = self._fs, package.taken_instead
        if any(f"{folder}/".startswith(f"{package.folder}/") for folder in self._own):
            return False  # a checkout that holds its own virtualenv
        is_another = fs.resolved(package.folder) != fs.resolved(taken)
        return is_another and not _JOINS_OTHER_COPIES.search(fs.text(f"{taken}/__init__.py"))
