"""What `uv sync` takes from uv.lock: the project, its default groups, and all that they lead to here."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from typing import Any

from mkldoctor.formats.toml import table_at
from mkldoctor.install.destination import Destination
from mkldoctor.install.locks.locked import LockedPackage, LockedWheel, holds
from mkldoctor.install.project_files import read_toml, require_version

_Entry = Mapping[str, Any]
_IDENTITY = {"version", "source"}


class UvLock:
    def __init__(self, path: str, folder: str, manifest: Mapping[str, Any]) -> None:
        """`folder` is the one that its paths start from."""
        self._lock, self._folder, self._manifest = read_toml(path), folder, manifest
        require_version(path, self._lock.get("version"), ["1"])
        self.requires_python: str = self._lock.get("requires-python", "")
        self._named: dict[str, list[_Entry]] = {}
        for entry in self._lock.get("package", ()):
            self._named.setdefault(entry["name"], []).append(entry)

    def packages(self, destination: Destination) -> list[LockedPackage]:
        reached: dict[int, _Entry] = {}
        followed: set[tuple[int, str | None]] = set()
        edges = list(self._roots())
        for edge in edges:
            for entry in self._ends(edge) if holds(edge.get("marker"), destination) else ():
                reached[id(entry)] = entry
                for extra in (None, *edge.get("extra", ())):
                    if (id(entry), extra) not in followed:
                        followed.add((id(entry), extra))
                        edges += _dependencies(entry, extra)
        return [self._package(entry) for entry in reached.values() if "virtual" not in entry["source"]]

    def _roots(self) -> Iterator[_Entry]:
        """A workspace that is no project itself syncs every member."""
        entries = [entry for entries in self._named.values() for entry in entries]
        own = [entry for entry in entries if "." in map(entry["source"].get, ("virtual", "editable"))]
        members = table_at(self._lock, "manifest").get("members", ())
        for entry in own or [entry for entry in entries if entry["name"] in members]:
            yield {"name": entry["name"], "source": entry["source"]}
            yield from self._in_default_groups(entry.get("dev-dependencies", {}))
        yield from self._in_default_groups(table_at(self._lock, "manifest", "dependency-groups"))
        yield from table_at(self._lock, "manifest").get("requirements", ())  # a script's

    def _in_default_groups(self, groups: Mapping[str, list[_Entry]]) -> Iterator[_Entry]:
        defaults = table_at(self._manifest, "tool", "uv").get("default-groups", ["dev"])
        for name, edges in groups.items():
            if defaults == "all" or name in defaults:
                yield from ({**edge, "extra": edge.get("extra") or edge.get("extras", ())} for edge in edges)

    def _ends(self, edge: _Entry) -> list[_Entry]:
        """An edge states a version and a source only where its name is locked more than once."""
        entries = self._named[edge["name"]]
        return [entry for entry in entries if all(entry.get(key) == edge[key] for key in edge.keys() & _IDENTITY)][-1:]

    def _package(self, entry: _Entry) -> LockedPackage:
        source = entry["source"]
        wheels = [self._wheel(wheel, source) for wheel in entry.get("wheels", ())]
        if folder := source.get("editable") or source.get("directory"):
            built = os.path.normpath(os.path.join(self._folder, folder))
        else:
            built = entry["name"] if "sdist" in entry or not wheels else ""
        return LockedPackage(entry["name"], entry.get("version", ""), wheels, built)

    def _wheel(self, wheel: _Entry, source: _Entry) -> LockedWheel:
        if "path" in wheel:  # in a folder that serves as an index
            place = os.path.join(source["registry"], wheel["path"])
        else:
            place = wheel.get("url") or source["path"]
        return LockedWheel.at(place, wheel.get("hash", ""), self._folder)


def _dependencies(entry: _Entry, extra: str | None) -> list[_Entry]:
    edges: list[_Entry] = (
        table_at(entry, "optional-dependencies").get(extra, []) if extra else entry.get("dependencies", [])
    )
    return edges
