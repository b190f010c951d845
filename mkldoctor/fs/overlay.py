"""A view with some files added, replaced or removed, while the disk stays as it is."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from mkldoctor.fs.filesystem import Entry, FileSystem

_FOLDER = os.stat_result((stat.S_IFDIR | 0o755, 0, 0, 1, 0, 0, 0, 0, 0, 0))


class Symlink(NamedTuple):
    target: str


class Overlay(FileSystem):
    """`files` maps a path to the host file that stands there, to its bytes, to a link, or to None for no file."""

    def __init__(self, base: FileSystem, files: Mapping[str, str | bytes | Symlink | None]) -> None:
        super().__init__(base.root)
        self._base = base
        self._refused = base._refused
        self._files: dict[str, str | bytes | Symlink | None] = {}
        self._added: dict[str, dict[str, Entry]] = {}
        for path, content in files.items():
            folder, _, name = path.rpartition("/")
            real = f"{base.realpath(folder).rstrip('/')}/{name}"
            self._files[real] = content
            if content is not None:
                self._add_entry(real, is_link=isinstance(content, Symlink))

    def stat(self, path: str) -> os.stat_result:
        real = self.realpath(path)
        if real not in self._files:
            return _FOLDER if real in self._added else self._base.stat(real)
        content = self._files[real]
        if content is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        if isinstance(content, str):
            return os.stat(content)
        return os.stat_result((stat.S_IFREG | 0o644, hash(real), 0, 1, 0, 0, len(content), 0, 0, 0))

    def read(self, path: str, offset: int, size: int) -> bytes:
        real = self.realpath(path)
        if real not in self._files:
            return self._base.read(real, offset, size)
        content = self._files[real]
        return content[offset : offset + size] if isinstance(content, bytes) else super().read(real, offset, size)

    def reader(self, path: str) -> Callable[[int, int], bytes]:
        real = self.realpath(path)
        return partial(self.read, real) if real in self._files else self._base.reader(real)

    def entries(self, folder: str, containing: str = "") -> list[Entry]:
        real = self.realpath(folder)
        added = self._added.get(real, {})
        below = self._base.entries(real, containing) if not added or self._base.is_dir(real) else []
        prefix = real.rstrip("/") + "/"
        kept = {entry.name: entry for entry in below if prefix + entry.name not in self._files}
        return [entry for entry in (added | kept).values() if entry.is_dir or containing in entry.name]

    def _add_entry(self, path: str, *, is_link: bool) -> None:
        is_dir = False
        while path:
            path, _, name = path.rpartition("/")
            self._added.setdefault(path or "/", {})[name] = Entry(name, is_dir, is_link)
            is_dir, is_link = True, False

    def _on_host(self, real: str) -> str:
        content = self._files.get(real)
        return content if isinstance(content, str) else self._base._on_host(real)

    def _readlink(self, path: str) -> str | None:
        if path not in self._files:
            return self._base._readlink(path)
        content = self._files[path]
        return content.target if isinstance(content, Symlink) else None


class WithoutFolder(Overlay):
    """A view in which a folder is gone, with all that it holds."""

    def __init__(self, base: FileSystem, folder: str) -> None:
        self._inside = base.realpath(folder) + "/"
        super().__init__(base, {self._inside[:-1]: None})

    def stat(self, path: str) -> os.stat_result:
        return super().stat(self._outside(path))

    def read(self, path: str, offset: int, size: int) -> bytes:
        return super().read(self._outside(path), offset, size)

    def reader(self, path: str) -> Callable[[int, int], bytes]:
        return super().reader(self._outside(path))

    def entries(self, folder: str, containing: str = "") -> list[Entry]:
        return super().entries(self._outside(folder), containing)

    def _readlink(self, path: str) -> str | None:
        return None if path.startswith(self._inside) else super()._readlink(path)

    def _outside(self, path: str) -> str:
        if f"{self.realpath(path)}/".startswith(self._inside):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return path
