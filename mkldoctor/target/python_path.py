"""The folders that an environment's Python imports from, in its order."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from mkldoctor.fs import FileSystem
from mkldoctor.target.environment import Environment

_JOINS_OTHER_COPIES = re.compile(r"extend_path|declare_namespace")


class PathEntry(NamedTuple):
    folder: str
    in_variable: str | None = None  # as PYTHONPATH spells it; an empty entry is the working folder


class PythonPath:
    def __init__(
        self, fs: FileSystem, environment: Environment | None, variable: str, absolute: Callable[[str], str]
    ) -> None:
        self._fs = fs
        self._sites = environment.site_folders if environment else ()
        self._own = (*self._sites, *environment.source_folders) if environment else ()
        listed = [PathEntry(absolute(entry), entry) for entry in variable.split(":")] if variable and self._own else []
        ahead = {entry.folder for entry in listed}
        self.entries = [*listed, *(PathEntry(folder) for folder in self._own if folder not in ahead)]

    @property
    def folders(self) -> list[str]:
        """Those that are checked, each once. The working folder is one only if it is named."""
        return list(dict.fromkeys(entry.folder for entry in self.entries if entry.folder in self._own))

    def holding(self, package: str) -> list[PathEntry]:
        return [entry for entry in self.entries if self._fs.is_file(f"{entry.folder}/{package}/__init__.py")]

    def hidden(self) -> list[str]:
        """The folders of installed packages that Python never gets to, since it finds another copy first."""
        fs, hidden = self._fs, []
        firsts: dict[str, str] = {}
        for folder in self.folders if len(self.folders) > 1 else ():
            for name in fs.names(folder):
                first, package = firsts.get(name), f"{folder}/{name}"
                if not (first and self._is_whole_package(first)):
                    firsts[name] = package
                elif folder in self._sites and fs.resolved(first) != fs.resolved(package):
                    hidden.append(package)
        return hidden

    def _is_whole_package(self, folder: str) -> bool:
        start = f"{folder}/__init__.py"
        return self._fs.is_file(start) and not _JOINS_OTHER_COPIES.search(self._fs.text(start))
