"""Lay conda packages over a prefix as conda links them, short of running their scripts."""

from __future__ import annotations

import json
import mmap
import os
import posixpath
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from mkldoctor.fs import FileSystem, Overlay
from mkldoctor.fs.overlay import Symlink
from mkldoctor.install.conda.archives import CachedPackage, read_record
from mkldoctor.install.overlay import LazyOverlay, seen_through
from mkldoctor.install.project_files import well_formed
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.target import Target

_Row = Mapping[str, Any]  # of info/paths.json
_OLD_PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"


def linked(
    target: Target, prefix: str, packages: Sequence[CachedPackage], scratch: Scratch, unlinked: Collection[str] = ()
) -> Target:
    present = {name: read_record(f"{prefix}/conda-meta/{name}") for name in _record_names(target.fs, prefix)}
    files: dict[str, str | bytes | Symlink | None] = {
        f"{prefix}/conda-meta/history": target.fs.text(f"{prefix}/conda-meta/history").encode()
    }
    for name, record in present.items():
        if record.get("name") in unlinked:
            files |= dict.fromkeys(_files_of(name, record, prefix))
    indexes = [read_record(f"{package.folder}/info/index.json") for package in packages]
    site = _site_packages([*present.values(), *indexes])
    relocated: dict[str, RelocatedFile] = {}
    for package, index in zip(packages, indexes, strict=True):
        with well_formed(package.folder):
            rows = {
                _place(row["_path"], site if _is_noarch_python(index) else None): row for row in _rows(package.folder)
            }
            for place, row in rows.items():
                path, source = f"{prefix}/{place}", f"{package.folder}/{row['_path']}"
                relocated.pop(path, None)
                files[path] = Symlink(os.readlink(source)) if os.path.islink(source) else source
                if row.get("prefix_placeholder") and not os.path.islink(source):
                    relocated[path] = RelocatedFile(source, row, prefix, scratch)
            files[f"{prefix}/conda-meta/{package.archive.stem}.json"] = _record(package, index, rows)
    removed = Overlay(target.fs, {path: None for path, content in files.items() if content is None})
    added = Overlay(removed, {path: content for path, content in files.items() if content is not None})
    return seen_through(target, LazyOverlay(added, relocated))


class RelocatedFile:
    """A file that holds the prefix which it was built in, as in a run path. conda writes the true one there."""

    def __init__(self, source: str, row: _Row, prefix: str, scratch: Scratch) -> None:
        self._source, self._scratch = source, scratch
        self._placeholder, self._prefix = os.fsencode(row["prefix_placeholder"]), os.fsencode(prefix)
        self._is_binary = row.get("file_mode") == "binary"

    @property
    def size(self) -> int:
        return os.path.getsize(self._source if self._is_binary else self._copy)

    def read(self, offset: int, size: int) -> bytes:
        return FileSystem().read(str(self._copy), offset, size)

    @cached_property
    def _copy(self) -> Path:
        copy = self._scratch.apart().folder / "relocated"
        if not self._is_binary:
            copy.write_bytes(FileSystem().read_bytes(self._source).replace(self._placeholder, self._prefix))
        elif os.path.getsize(shutil.copyfile(self._source, copy)):
            with copy.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
                self._rewrite_strings(data)
        return copy

    def _rewrite_strings(self, data: mmap.mmap) -> None:
        """Each C string keeps its length, and is filled up with NULs."""
        end = 0
        while (start := data.find(self._placeholder, end)) >= 0 and (end := data.find(b"\0", start)) > start:
            string = data[start:end].replace(self._placeholder, self._prefix)
            data[start:end] = string.ljust(end - start, b"\0")[: end - start]


def _record_names(fs: FileSystem, prefix: str) -> list[str]:
    return [name for name in fs.names(f"{prefix}/conda-meta") if name.endswith(".json")]


def _files_of(name: str, record: Mapping[str, Any], prefix: str) -> set[str]:
    """With the folders of its Python metadata, which would otherwise stand for a package that is still there."""
    paths = {f"{prefix}/{path}" for path in (f"conda-meta/{name}", *record.get("files", ()))}
    return paths | {folder for folder in map(posixpath.dirname, paths) if folder.endswith((".dist-info", ".egg-info"))}


def _site_packages(records: Sequence[Mapping[str, Any]]) -> str | None:
    """Where the last Python among these keeps its packages."""
    for record in reversed(records):
        if record.get("name") == "python":
            version = ".".join(str(record.get("version")).split(".")[:2])
            return str(record.get("python_site_packages_path") or f"lib/python{version}/site-packages")
    return None


def _is_noarch_python(index: Mapping[str, Any]) -> bool:
    return index.get("noarch") == "python"


def _place(path: str, site: str | None) -> str:
    if posixpath.isabs(path) or ".." in path.split("/"):
        raise ValueError(path)
    if not site:
        return path
    top, _, rest = path.partition("/")
    return {"site-packages": f"{site}/{rest}", "python-scripts": f"bin/{rest}"}.get(top, path)


def _rows(folder: str) -> Iterator[_Row]:
    if os.path.isfile(f"{folder}/info/paths.json"):
        yield from (
            row for row in read_record(f"{folder}/info/paths.json")["paths"] if row.get("path_type") != "directory"
        )
        return
    fs, placeholders = FileSystem(), {}  # a package from before 2017 has two lists instead
    for words in filter(None, map(shlex.split, fs.text(f"{folder}/info/has_prefix").splitlines())):
        placeholder, mode, path = words if len(words) > 1 else (_OLD_PLACEHOLDER, "text", words[0])
        placeholders[path] = {"prefix_placeholder": placeholder, "file_mode": mode}
    yield from ({"_path": path, **placeholders.get(path, {})} for path in fs.text(f"{folder}/info/files").splitlines())


def _record(package: CachedPackage, index: Mapping[str, Any], rows: Mapping[str, _Row]) -> bytes:
    """What conda would leave in conda-meta. The channel's record has the dependencies as they were last corrected."""
    corrected = f"{package.folder}/info/repodata_record.json"
    depends = (os.path.isfile(corrected) and read_record(corrected).get("depends")) or index.get("depends", [])
    paths = [{**row, "_path": place} for place, row in rows.items()]
    record = {
        **index,
        "depends": depends,
        "url": package.archive.url,
        "files": list(rows),
        "paths_data": {"paths": paths},
    }
    return json.dumps(record).encode()
