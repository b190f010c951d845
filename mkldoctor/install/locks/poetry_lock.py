"""What `poetry install` takes from poetry.lock: every group that is not optional, and no extras."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from packaging.requirements import Requirement

from mkldoctor.formats.bounds import Bound
from mkldoctor.formats.toml import table_at
from mkldoctor.install.destination import Destination
from mkldoctor.install.locks.locked import LockedPackage, LockedWheel, holds
from mkldoctor.install.project_files import read_toml, require_version
from mkldoctor.target.packages import canonical
from mkldoctor.text import version_key

_Entry = Mapping[str, Any]


class PoetryLock:
    def __init__(self, path: str, manifest: Mapping[str, Any]) -> None:
        self._folder, self._lock, self._manifest = os.path.dirname(path), read_toml(path), manifest
        metadata = table_at(self._lock, "metadata")
        require_version(path, metadata.get("lock-version"), ["2"])
        self.requires_python = _as_bounds(metadata.get("python-versions", ""))
        self._entries: list[_Entry] = self._lock.get("package", [])
        self._settings = table_at(manifest, "tool", "poetry")
        self._optional = {name for name, group in table_at(self._settings, "group").items() if group.get("optional")}

    def packages(self, destination: Destination) -> list[LockedPackage]:
        if all("groups" in entry for entry in self._entries):
            entries = [entry for entry in self._entries if self._is_marked_for(entry, destination)]
        else:
            entries = self._reached(destination)
        return list(map(self._package, entries))

    def _is_marked_for(self, entry: _Entry, destination: Destination) -> bool:
        """From format 2.1, each package says when it is wanted."""
        markers = entry.get("markers")
        return any(
            holds(markers.get(group) if isinstance(markers, dict) else markers, destination)
            for group in set(entry["groups"]) - self._optional
        )

    def _reached(self, destination: Destination) -> list[_Entry]:
        """Format 2.0 has only the dependencies. Of several versions that would do, Poetry takes the newest."""
        named: dict[str, list[_Entry]] = {}
        for entry in sorted(self._entries, key=lambda entry: version_key(entry["version"]), reverse=True):
            if _allows(entry.get("python-versions", ""), destination.full_version):
                named.setdefault(canonical(entry["name"]), []).append(entry)
        groups = (group for name, group in table_at(self._settings, "group").items() if name not in self._optional)
        tables = [table_at(holder, "dependencies") for holder in (self._settings, *groups)]
        edges = [edge for table in (*tables, table_at(self._settings, "dev-dependencies")) for edge in _edges(table)]
        reached: dict[str, _Entry] = {}
        followed: set[tuple[str, str | None]] = set()
        for name, edge in edges:
            fitting = (entry for entry in named.get(name, ()) if _allows(edge.get("version", ""), entry["version"]))
            if _applies(edge, destination) and (found := reached.get(name) or next(fitting, None)):
                reached[name] = found
                for extra in (None, *edge.get("extras", ())):
                    if (name, extra) not in followed:
                        followed.add((name, extra))
                        edges += _edges(found.get("dependencies", {}), _in_extra(found, extra))
        return list(reached.values())

    def _package(self, entry: _Entry) -> LockedPackage:
        name, version, source = entry["name"], entry["version"], entry.get("source", {})
        files = [LockedWheel(file["file"], "", file.get("hash", "")) for file in entry.get("files", ())]
        if source.get("type") == "directory":
            return LockedPackage(name, version, (), os.path.normpath(os.path.join(self._folder, source["url"])))
        if source.get("type") in ("url", "file"):
            files = [LockedWheel.at(source["url"], file.digest, self._folder) for file in files]
        has_source = not files or any(not file.tags for file in files)
        index = source["url"] if source.get("type") == "legacy" else ""
        return LockedPackage(name, version, files, name if has_source else "", index)


def _edges(table: Mapping[str, Any], extra: set[str] | None = None) -> Iterator[tuple[str, _Entry]]:
    """Those that are always wanted, or else those of an extra. A dependency may have one for each platform."""
    for name, value in table.items():
        for choice in value if isinstance(value, list) else [value]:
            edge = {"version": choice} if isinstance(choice, str) else choice
            if not edge.get("optional") if extra is None else canonical(name) in extra:
                yield canonical(name), edge


def _in_extra(entry: _Entry, extra: str | None) -> set[str] | None:
    lines = table_at(entry, "extras").get(extra or "", ())
    return {canonical(bound.name) for bound in map(Bound.parse, lines) if bound} if extra else None


def _applies(edge: _Entry, destination: Destination) -> bool:
    marker = edge.get("markers", "")
    extras = re.findall(r'extra == "([^"]+)"', marker)  # the edge was followed for one of them
    is_marked = not marker or destination.applies(Requirement(f"edge; {marker}"), extras)
    is_for_linux = edge.get("platform", "linux") == "linux"
    return is_marked and is_for_linux and _allows(edge.get("python", ""), destination.full_version)


def _allows(constraint: str, version: str) -> bool:
    return Bound("", _as_bounds(constraint)).allows(version)


def _as_bounds(constraint: str) -> str:
    """Poetry's `^3.10`, `~3.11` and `||`, as `Bound` has them."""

    def spelled_out(found: re.Match[str]) -> str:
        parts = version_key(found[2])
        first_not_zero = next((at for at, part in enumerate(parts) if part), len(parts) - 1)
        raised = first_not_zero if found[1] == "^" else min(1, len(parts) - 1)
        return f">={found[2]},<{'.'.join(map(str, (*parts[:raised], parts[raised] + 1)))}"

    compact = re.sub(r"(?<=[\w*]) +(?=[<>=!])", ",", constraint.replace("||", "|")).replace(" ", "")
    return re.sub(r"([~^])(\d[\d.]*)", spelled_out, compact)
