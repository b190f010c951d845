"""pylock.toml (PEP 751), with its default groups and no extras."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from mkldoctor.errors import InputError
from mkldoctor.install.destination import Destination
from mkldoctor.install.locks.locked import LockedPackage, LockedWheel, holds
from mkldoctor.install.project_files import read_toml, require_version


class Pylock:
    def __init__(self, path: str) -> None:
        self._path, self._lock = path, read_toml(path)
        require_version(path, self._lock.get("lock-version"), ["1"])
        self.requires_python: str = self._lock.get("requires-python", "")

    def packages(self, destination: Destination) -> list[LockedPackage]:
        chosen = {"extras": frozenset[str](), "dependency_groups": frozenset(self._lock.get("default-groups", ()))}
        environments = self._lock.get("environments")
        if environments and not any(holds(marker, destination, **chosen) for marker in environments):
            raise InputError(self._path, f"it is locked only for other environments, such as {environments[0]}")
        entries = self._lock.get("packages", ())
        return [self._package(entry) for entry in entries if holds(entry.get("marker"), destination, **chosen)]

    def _package(self, entry: Mapping[str, Any]) -> LockedPackage:
        folder = os.path.dirname(self._path)
        files = [*entry.get("wheels", ()), *([entry["archive"]] if "archive" in entry else [])]
        wheels = [LockedWheel.at(file.get("path") or file["url"], _digest(file), folder) for file in files]
        if "directory" in entry:
            source = os.path.normpath(os.path.join(folder, entry["directory"]["path"]))
        else:
            source = entry["name"] if "sdist" in entry or not any(wheel.tags for wheel in wheels) else ""
        return LockedPackage(entry["name"], entry.get("version", ""), wheels, source)


def _digest(file: Mapping[str, Any]) -> str:
    sha256 = file.get("hashes", {}).get("sha256")
    return f"sha256:{sha256}" if sha256 else ""
