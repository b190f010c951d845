"""Tell a launcher from other files, by its name and a few of its bytes."""

from __future__ import annotations

import posixpath
from contextlib import suppress

from mkldoctor.formats.pyinstaller import find_cookie, is_cut_short
from mkldoctor.fs import FileSystem

KERNEL_SPEC = "kernel.json"


def is_launcher(fs: FileSystem, path: str) -> bool:
    if is_kernel_spec(fs, path) or r_script_beside(fs, path) or is_frozen_app(fs, path):
        return True
    with suppress(OSError):
        head = fs.read(path, 0, 128).partition(b"\n")[0]
        return (head.startswith(b"#!") and b"make" not in head) or path.endswith((".sh", ".bash"))
    return False


def is_kernel_spec(fs: FileSystem, path: str) -> bool:
    """The file, or its folder."""
    return fs.is_file(path if path.endswith(f"/{KERNEL_SPEC}") else f"{path}/{KERNEL_SPEC}")


def r_script_beside(fs: FileSystem, path: str) -> str | None:
    """Rscript is a small program that starts the script `R`."""
    if posixpath.basename(path) != "Rscript" or not fs.is_file(path):
        return None
    script = f"{posixpath.dirname(fs.realpath(path))}/R"
    return script if fs.is_file(script) else None


def is_frozen_app(fs: FileSystem, path: str) -> bool:
    with suppress(OSError):
        read, size = fs.reader(path), fs.stat(path).st_size
        return read(0, 4) == b"\x7fELF" and bool(find_cookie(read, size) or is_cut_short(read, size))
    return False
