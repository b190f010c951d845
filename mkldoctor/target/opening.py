"""The files that a target is made of: this machine's, or those of what `--root` names."""

from __future__ import annotations

import os
import posixpath
import stat
from typing import TYPE_CHECKING

from mkldoctor.errors import InputError, reason_of
from mkldoctor.fs import FileSystem
from mkldoctor.fs.deleted_folder import DeletedWorkingFolder
from mkldoctor.fs.unreadable import is_unreadable

if TYPE_CHECKING:
    from mkldoctor.image.saved import SavedImage


def host_files() -> tuple[FileSystem, str]:
    """This machine's files, and the working folder."""
    try:
        return FileSystem(), os.getcwd()
    except OSError:
        fs = DeletedWorkingFolder()
        return fs, fs.cwd


def is_saved_image(fs: FileSystem, folder: str) -> bool:
    """Whether the folder holds an image's layers, and not its files."""
    has_index = fs.is_file(f"{folder}/oci-layout") or fs.is_file(f"{folder}/manifest.json")
    if not has_index or any(fs.is_dir(f"{folder}/{name}") for name in ("bin", "etc", "lib", "lib64", "usr")):
        return False
    return any(fs.glob(folder, mark) for mark in ("oci-layout", "blobs", "version", "*/layer.tar", "*.tar"))


def open_root(root: str) -> tuple[FileSystem, SavedImage | None]:
    """A root folder or a saved image. `-` is standard input, and `PATH:TAG` chooses one image of several."""
    fs, cwd = host_files()
    name, tag = _without_tag(fs, cwd, root)
    path = posixpath.join(cwd, name)
    is_folder = name != "-" and _is_folder(fs, path, name)
    if is_folder and tag is None and not is_saved_image(fs, path):
        return FileSystem(fs.realpath(path)), None
    from mkldoctor.image import saved

    if is_folder:
        image = saved.open_folder(fs.realpath(path), name, tag)
    else:
        image = saved.open_standard_input(tag) if name == "-" else saved.open_archive(path, name, tag)
    return image.files, image


def _without_tag(fs: FileSystem, cwd: str, root: str) -> tuple[str, str | None]:
    if not fs.exists(posixpath.join(cwd, root)):
        for colon in (index for index, character in enumerate(root) if character == ":"):
            name, path = root[:colon], posixpath.join(cwd, root[:colon])
            if name == "-" or fs.is_file(path) or is_saved_image(fs, path):
                return name, root[colon + 1 :]
    return root, None


def _is_folder(fs: FileSystem, path: str, name: str) -> bool:
    """Raises InputError for what is not there, and for a folder that cannot be both entered and listed."""
    if path.startswith(("/dev/fd/", "/dev/stdin", "/proc/self/fd/")) and not os.path.isdir(path):
        return False  # a pipe, as from <(docker save), whose link leads to no path
    try:
        is_folder = stat.S_ISDIR(fs.stat(path).st_mode)
        if is_folder:
            os.listdir(f"{fs.realpath(path)}/.")
    except OSError as error:
        reason = f"cannot be read: {reason_of(error)}" if is_unreadable(error) else "no such folder or archive"
        raise InputError(name, reason) from None
    if not (is_folder or fs.is_file(path)):  # opening a named pipe could wait for ever
        raise InputError(name, "neither a folder nor a file; to read a stream, use --root -")
    return is_folder
