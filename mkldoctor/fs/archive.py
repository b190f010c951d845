"""The files of an archive, as a tree in memory. Nothing is unpacked to disk, so nothing in it can reach outside."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass

from mkldoctor.fs.filesystem import Entry, FileSystem

_NO_DEVICE = -1  # so that no file here is taken for one of the host's


@dataclass(slots=True, eq=False)
class Inode:
    mode: int
    size: int = 0
    source: Callable[[int, int], bytes] | None = None  # holds its bytes, from `offset` on
    offset: int = 0
    link: str = ""
    children: dict[str, Inode] | None = None
    layer: int = 0  # the last that wrote it, or wrote into it

    @classmethod
    def folder(cls, layer: int = 0) -> Inode:
        return cls(stat.S_IFDIR | 0o755, children={}, layer=layer)

    def read(self, offset: int, size: int) -> bytes:
        if self.source is None:
            raise OSError(errno.EOPNOTSUPP, "stored as a sparse file, which is not read")
        return self.source(self.offset + offset, min(size, self.size - offset)) if offset < self.size else b""


class ArchiveFiles(FileSystem):
    """`name` is the archive's, and stands where a root folder's path would."""

    def __init__(self, name: str, top: Inode) -> None:
        super().__init__(name)
        self._inodes = {"": top, "/": top}

    def inode(self, path: str) -> Inode:
        return self._at(self.realpath(path))

    def stat(self, path: str) -> os.stat_result:
        inode = self.inode(path)
        number = hash((id(inode.source), inode.offset)) if inode.source else id(inode)  # hard links share one
        return os.stat_result((inode.mode, number, _NO_DEVICE, 1, 0, 0, inode.size, 0, 0, 0))

    def entries(self, folder: str, containing: str = "") -> list[Entry]:
        if (children := self.inode(folder).children) is None:
            raise _error(errno.ENOTDIR)
        return [
            Entry(name, inode.children is not None, stat.S_ISLNK(inode.mode))
            for name, inode in children.items()
            if containing in name or inode.children is not None
        ]

    def read(self, path: str, offset: int, size: int) -> bytes:
        return self.reader(path)(offset, size)

    def reader(self, path: str) -> Callable[[int, int], bytes]:
        inode = self.inode(path)
        if not stat.S_ISREG(inode.mode):
            raise OSError(errno.EINVAL, "not a regular file")
        return inode.read

    def _at(self, path: str) -> Inode:
        """No link is followed."""
        if known := self._inodes.get(path):
            return known
        folder, _, name = path.rpartition("/")
        if not (parent := self._inodes.get(folder)):
            parent = self._inodes["/"]
            for part in filter(None, folder.split("/")):
                parent = _child(parent, part)
            self._inodes[folder] = parent
        return _child(parent, name)

    def _on_host(self, real: str) -> str:
        raise OSError(errno.EOPNOTSUPP, "it lies in an archive, where other programs cannot open it")

    def _readlink(self, path: str) -> str | None:
        try:
            return self._at(path).link or None
        except OSError:
            return None


def _child(folder: Inode, name: str) -> Inode:
    if folder.children is None:
        raise _error(errno.ENOTDIR)
    if name not in folder.children:
        raise _error(errno.ENOENT)
    return folder.children[name]


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
