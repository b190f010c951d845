"""Apply tar archives to one tree, in order, as the OCI specification says of an image's layers."""

from __future__ import annotations

import posixpath
import stat
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.errors import InputError
from mkldoctor.formats.compressed import Read
from mkldoctor.formats.tar import TarMember, tar_members
from mkldoctor.fs.archive import Inode
from mkldoctor.fs.filesystem import MAX_LINKS

_WHITEOUT = ".wh."  # before a name, removes it from the layers below
_OPAQUE = ".wh..wh..opq"  # in a folder, removes all that the layers below put there

_Children = dict[str, Inode]


class Removal(NamedTuple):
    path: str
    inode: Inode
    layer: int

    def files(self) -> Iterator[str]:
        """The paths of all that went with it."""
        found = [(self.path, self.inode)]
        for path, inode in found:
            if inode.children is None:
                yield path
            else:
                found += [(f"{path}/{name}", child) for name, child in inode.children.items()]


class LayerStack:
    def __init__(self, name: str) -> None:
        self.top = Inode.folder()
        self.removals: list[Removal] = []
        self._name = name
        self._layer = -1
        self._files = limits.Budget(limits.ARCHIVE_FILES)
        self._names = limits.Budget(limits.ARCHIVE_NAMES)
        self._folders: dict[str, _Children] = {}  # by path, until a link or a folder is replaced
        self._cleared: set[Inode] = set()  # the folders that hold nothing of the layers below

    def apply(self, archive: Read, title: str) -> None:
        """Lay one more over the others. `title` names it in errors."""
        self._layer += 1
        self._folders, self._cleared = {}, set()
        for member in tar_members(archive, title):
            self.add(member, archive)

    def add(self, member: TarMember, source: Read) -> None:
        self._files.spend(1, self._name)
        self._names.spend(len(member.path) + len(member.link), self._name)
        limits.ARCHIVE_PATH.enforce(max(len(member.path), len(member.link)), self._name)
        folder, name = _split(member.path)
        if not name:
            return
        siblings = self._folder(folder)
        if name.startswith(_WHITEOUT):
            self._hide(folder, siblings, list(siblings) if name == _OPAQUE else [name.removeprefix(_WHITEOUT)])
            return
        old = siblings.get(name)
        if old and old.children is not None and stat.S_ISDIR(member.mode):
            old.layer = self._layer
            return
        inode = self._inode(member, source)
        if old:
            self._remove(folder, siblings, name)
        siblings[name] = inode

    def _inode(self, member: TarMember, source: Read) -> Inode:
        if member.is_hard_link:
            folder, name = _split(member.link)
            original = self._folder(folder).get(name)
            if not original or original.children is not None:
                raise InputError(self._name, f"{member.path} is a hard link to {member.link}, which is no file in it")
            return replace(original, layer=self._layer)
        if stat.S_ISDIR(member.mode):
            return Inode.folder(self._layer)
        if stat.S_ISLNK(member.mode):
            return Inode(member.mode, link=member.link, layer=self._layer)
        return Inode(member.mode, member.size, None if member.is_sparse else source, member.offset, layer=self._layer)

    def _folder(self, path: str) -> _Children:
        """What it holds. It is made if need be, and links on the way are followed, inside the tree."""
        if path not in self._folders:
            self._folders[path] = self._find_folder(path)
        return self._folders[path]

    def _find_folder(self, path: str) -> _Children:
        trail = [self.top.children if self.top.children is not None else {}]
        parts, links = path.split("/")[::-1], 0
        while parts:
            part = parts.pop()
            if part == ".." and len(trail) > 1:
                trail.pop()
            if part in ("", ".", ".."):
                continue
            if part not in trail[-1]:
                self._files.spend(1, self._name)
                trail[-1][part] = Inode.folder()
            inode = trail[-1][part]
            if inode.children is not None:
                inode.layer = self._layer
                trail.append(inode.children)
            elif inode.link and (links := links + 1) <= MAX_LINKS:
                self._names.spend(len(inode.link), self._name)
                parts += inode.link.split("/")[::-1]
                trail = trail[:1] if inode.link.startswith("/") else trail
            else:
                raise InputError(self._name, f"it puts a file into {path}, which is no folder")
        return trail[-1]

    def _hide(self, folder: str, siblings: _Children, names: list[str]) -> None:
        """Remove what the layers below put at these names. What this layer put there stays, wherever it is listed."""
        pending = [(folder, siblings, name) for name in names if name in siblings]
        for parent, children, name in pending:
            inode = children[name]
            self._names.spend(len(parent) + len(name), self._name)
            if inode.layer < self._layer:
                self._remove(parent, children, name)
            elif inode.children and inode not in self._cleared:
                self._cleared.add(inode)
                pending += [(f"{parent}/{name}", inode.children, child) for child in inode.children]

    def _remove(self, folder: str, siblings: _Children, name: str) -> None:
        inode = siblings.pop(name)
        self.removals.append(Removal(f"{folder}/{name}", inode, self._layer))
        if not stat.S_ISREG(inode.mode):
            self._folders = {}


def _split(path: str) -> tuple[str, str]:
    """A member's folder and name. As in a container, `..` stops at the root."""
    folder, _, name = posixpath.normpath("/" + path.lstrip("/")).rpartition("/")
    return folder, name
