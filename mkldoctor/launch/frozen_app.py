"""A PyInstaller app as its bootloader starts it. One that is a single file is read in place."""

from __future__ import annotations

import os
import posixpath
import stat
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.errors import InputError
from mkldoctor.formats.compressed import ZLIB, Deflated
from mkldoctor.formats.pyinstaller import BundledFile, Read, find_cookie, members
from mkldoctor.fs.archive import ArchiveFiles, Inode
from mkldoctor.fs.unpacked import WithArchive
from mkldoctor.target import Environment, Target

_CONTENTS_OPTION = "pyi-contents-directory "


class FrozenApp(NamedTuple):
    program: str
    folder: str  # what Python knows as sys._MEIPASS; `PROGRAM!` for a single file
    is_one_file: bool
    target: Target

    def holds(self, path: str) -> bool:
        return f"{self.target.fs.resolved(posixpath.dirname(path))}/".startswith(f"{self.folder}/")


def open_app(target: Target, path: str) -> FrozenApp:
    program, fs = target.fs.resolved(path), target.fs
    read, size = fs.reader(program), fs.stat(program).st_size
    if not (cookie := find_cookie(read, size)):
        raise InputError(path, "a PyInstaller app that is cut short")
    table = list(members(read, size, cookie, path))
    if any(member.kind == "d" for member in table):
        raise InputError(path, "it takes files from another PyInstaller app (MERGE), which is not followed")
    if files := [member for member in table if member.kind in "bxn"]:
        folder = f"{program}!"
        fs = WithArchive(fs, folder, ArchiveFiles(program, _tree(files, read, path)))
    else:
        options = (member.name for member in table if member.kind == "o")
        inner = next((option for option in options if option.startswith(_CONTENTS_OPTION)), "")
        folder = posixpath.normpath(f"{posixpath.dirname(program)}/{inner.removeprefix(_CONTENTS_OPTION)}")
    if not fs.is_file(python := f"{folder}/{cookie.python_library}"):
        raise InputError(path, f"a PyInstaller app that cannot start: there is no {python}")
    # The bootloader opens Python for all to see, which is as if it were linked to it.
    if not (bootloader := target.binaries.get(program)):
        raise InputError(path, "a PyInstaller app whose bootloader is damaged")
    stand_in = replace(bootloader, needed=(*bootloader.needed, python))
    library_path = ":".join(filter(None, (folder, target.variables.get("LD_LIBRARY_PATH"))))
    inside = replace(
        target.with_variables({"LD_LIBRARY_PATH": library_path, "PYTHONPATH": None}),
        fs=fs,
        binaries=target.binaries.changed(fs, {program: stand_in}),
        bundle=Environment("system", folder, program, cookie.python_version, (folder,), ()),
    )
    return FrozenApp(program, folder, bool(files), inside)


def _tree(files: Iterable[BundledFile], read: Read, app: str) -> Inode:
    top = Inode.folder()
    for member in files:
        *folders, name = member.name.split("/")
        parent: Inode | None = top
        for folder in folders:
            parent = (
                parent.children.setdefault(folder, Inode.folder()) if parent and parent.children is not None else None
            )
        if not parent or parent.children is None or {"", ".."} & {*folders, name}:
            raise InputError(app, f"a PyInstaller app with a file at an impossible path: {member.name}")
        inode = _file(member, read, app)
        if member.kind == "n":
            link = inode.read(0, limits.ARCHIVE_PATH.most).partition(b"\0")[0]
            inode = Inode(stat.S_IFLNK | 0o777, link=os.fsdecode(link))
        parent.children[name] = inode
    return top


def _file(member: BundledFile, read: Read, app: str) -> Inode:
    mode = stat.S_IFREG | (0o755 if member.kind == "b" else 0o644)
    if not member.is_compressed:
        return Inode(mode, member.packed_size, read, member.offset)
    unpacking: list[Deflated] = []  # made on first use, since most files are never read

    def packed(offset: int, size: int) -> bytes:
        return read(member.offset + offset, max(min(size, member.packed_size - offset), 0))

    def unpacked(offset: int, size: int) -> bytes:
        if not unpacking:
            unpacking.append(Deflated(packed, f"{app}!/{member.name}", lambda size: None, ZLIB))
        return unpacking[0].read(offset, size)

    return Inode(mode, member.size, unpacked)
