"""A view in which an archive seems to have been unpacked into a folder."""

from __future__ import annotations

import os
from collections.abc import Callable

from mkldoctor.fs.archive import ArchiveFiles
from mkldoctor.fs.filesystem import Entry, FileSystem


class WithArchive(FileSystem):
    """`folder` holds no link, and is not among its parent's entries."""

    def __init__(self, base: FileSystem, folder: str, archive: ArchiveFiles) -> None:
        super().__init__(base.root)
        self._base = base
        self._folder = folder
        self._archive = archive

    def stat(self, path: str) -> os.stat_result:
        fs, inner = self._holder(self.realpath(path))
        return fs.stat(inner)

    def entries(self, folder: str, containing: str = "") -> list[Entry]:
        fs, inner = self._holder(self.realpath(folder))
        return fs.entries(inner, containing)

    def read(self, path: str, offset: int, size: int) -> bytes:
        fs, inner = self._holder(self.realpath(path))
        return fs.read(inner, offset, size)

    def reader(self, path: str) -> Callable[[int, int], bytes]:
        fs, inner = self._holder(self.realpath(path))
        return fs.reader(inner)

    def _on_host(self, real: str) -> str:
        fs, inner = self._holder(real)
        return fs._on_host(inner)

    def _readlink(self, path: str) -> str | None:
        fs, inner = self._holder(path)
        return fs._readlink(inner)

    def _holder(self, real: str) -> tuple[FileSystem, str]:
        if f"{real}/".startswith(f"{self._folder}/"):
            return self._archive, real[len(self._folder) :] or "/"
        return self._base, real
