"""The habits of one dynamic loader, read from its own file."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from itertools import compress, product
from typing import NamedTuple

from mkldoctor.elf import Architecture
from mkldoctor.target import Target
from mkldoctor.target.cpu import Cpu
from mkldoctor.text import version_key

_BUILT_IN_FOLDERS = re.compile(rb"\0((?:(?:/[\w.+-]+)*/lib\w*(?:/[\w.+-]+)*/\0)+)")


class Libc(NamedTuple):
    is_musl: bool
    version: tuple[int, ...]  # empty where it cannot be told
    default_folders: tuple[str, ...]
    subfolders: tuple[str, ...]  # tried inside every folder, before the folder itself
    lib: str  # $LIB
    platform: str  # $PLATFORM

    def __str__(self) -> str:
        return "musl" if self.is_musl else f"glibc {'.'.join(map(str, self.version))}".strip()


def read_libc(target: Target, interpreter: str, architecture: Architecture) -> Libc:
    name = posixpath.basename(interpreter)
    if name.startswith("ld-musl-"):
        listed = re.findall(r"[^:\n]+", target.fs.text(f"/etc/{name.partition('.')[0]}.path"))
        return Libc(True, (), tuple(listed or ("/lib", "/usr/local/lib", "/usr/lib")), (), "lib", "")
    data = b""
    with suppress(OSError):
        data, name = target.fs.read_bytes(interpreter), target.fs.realpath(interpreter)
    stated = re.search(rb"release version (\d+\.\d+)", data) or re.search(
        rb"ld-(2\.\d+)\.so", name.encode(errors="replace")
    )
    version = version_key(stated[1].decode()) if stated else ()
    folders = _default_folders(data, architecture)
    platform = _platform(architecture, target.cpu)
    subfolders = _subfolders(version, architecture, target.cpu, platform)
    return Libc(False, version, folders, subfolders, folders[0].removeprefix("/usr").lstrip("/"), platform)


def _default_folders(loader: bytes, architecture: Architecture) -> tuple[str, ...]:
    if lists := _BUILT_IN_FOLDERS.findall(loader):
        return tuple(dict.fromkeys(max(lists, key=len).decode().split("/\0")[:-1]))
    triplet = architecture.machine.replace("-", "_") + "-linux-gnu"
    return (f"/lib/{triplet}", f"/usr/lib/{triplet}", "/lib64", "/usr/lib64", "/lib", "/usr/lib")


def _platform(architecture: Architecture, cpu: Cpu) -> str:
    if architecture.machine == "x86-64":
        return "haswell" if cpu.is_intel and "x86-64-v3" in cpu.levels else "x86_64"
    return "i686" if architecture.machine == "i386" else architecture.machine


def _subfolders(version: tuple[int, ...], architecture: Architecture, cpu: Cpu, platform: str) -> tuple[str, ...]:
    is_x86_64 = architecture.machine == "x86-64"
    subfolders = [f"glibc-hwcaps/{level}" for level in cpu.levels if is_x86_64 and version >= (2, 33)]
    if version < (2, 37):
        avx512 = ["avx512_1"] if cpu.is_intel and "x86-64-v4" in cpu.levels else []
        parts = ["tls", platform, *([*avx512, "x86_64"] if is_x86_64 else [])]
        subfolders += ["/".join(compress(parts, kept)) for kept in product((1, 0), repeat=len(parts)) if any(kept)]
    return tuple(dict.fromkeys(subfolders))
