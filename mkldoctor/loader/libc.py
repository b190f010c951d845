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

_BUILT_IN_FOLDERS = re.compile(rb"\0(?=/)((?:(?:/[\w.+-]+)*/lib\w*(?:/[\w.+-]+)*/\0)+)")
_CACHE_PATH = re.compile(rb"\0(\.?/[\w./+-]*)\Z")
USUAL_CACHE = "/etc/ld.so.cache"


class Libc(NamedTuple):
    is_musl: bool
    architecture: Architecture
    default_folders: tuple[str, ...]
    version: tuple[int, ...] = ()  # empty where it cannot be told
    subfolders: tuple[str, ...] = ()  # tried inside every folder, before the folder itself
    lib: str = ""  # $LIB
    platform: str = ""  # $PLATFORM
    cache: str | None = None
    highest_isa_level: int | None = None  # that a file may be marked with; None where the mark is not checked

    def __str__(self) -> str:
        return "musl" if self.is_musl else f"glibc {'.'.join(map(str, self.version))}".strip()


def read_libc(target: Target, interpreter: str, architecture: Architecture) -> Libc:
    name = posixpath.basename(interpreter)
    if name.startswith("ld-musl-"):
        return Libc(is_musl=True, architecture=architecture, default_folders=_musl_folders(target, interpreter))
    data = b""
    with suppress(OSError):
        data, name = target.fs.read_bytes(interpreter), target.fs.realpath(interpreter)
    stated = re.search(rb"release version (\d+\.\d+)", data) or re.search(
        rb"ld-(2\.\d+)\.so", name.encode(errors="replace")
    )
    version = version_key(stated[1].decode()) if stated else ()
    folders = _default_folders(data, architecture)
    platform = _platform(architecture, target.cpu)
    # Distributions carry features back, as RHEL 8 does to glibc 2.28, so ask the file and not its version.
    has_hwcaps = b"glibc-hwcaps" in data and architecture.machine == "x86-64"
    by_level = [f"glibc-hwcaps/{level}" for level in target.cpu.levels] if has_hwcaps else []
    legacy = _legacy_subfolders(architecture, target.cpu, platform) if version < (2, 37) else []
    return Libc(
        is_musl=False,
        architecture=architecture,
        default_folders=folders,
        version=version,
        subfolders=(*by_level, *legacy),
        lib=folders[0].removeprefix("/usr").lstrip("/"),
        platform=platform,
        cache=_cache_path(data),
        highest_isa_level=target.cpu.isa_level if b"CPU ISA level is lower" in data else None,
    )


def _musl_folders(target: Target, interpreter: str) -> tuple[str, ...]:
    """Those of the list in `etc` beside the loader's folder, if there is one."""
    folder, name = posixpath.split(interpreter)
    path = posixpath.join(posixpath.dirname(folder), "etc", f"{name.partition('.')[0]}.path")
    if not target.fs.exists(path):
        return ("/lib", "/usr/local/lib", "/usr/lib")
    return tuple(re.findall(r"[^:\n]+", target.fs.verbatim_text(path)))


def _cache_path(loader: bytes) -> str:
    """A glibc under a prefix of its own, such as Homebrew's or Nix's, does not read the system's cache."""
    name = b"/ld.so.cache"
    end = loader.find(name + b"\0")
    while end >= 0:
        if found := _CACHE_PATH.search(loader[max(end - 4096, 0) : end] + name):
            return found[1].decode()
        end = loader.find(name + b"\0", end + 1)
    return USUAL_CACHE


def _default_folders(loader: bytes, architecture: Architecture) -> tuple[str, ...]:
    if lists := _BUILT_IN_FOLDERS.findall(loader):
        return tuple(dict.fromkeys(max(lists, key=len).decode().split("/\0")[:-1]))
    triplet = architecture.machine.replace("-", "_") + "-linux-gnu"
    return (f"/lib/{triplet}", f"/usr/lib/{triplet}", "/lib64", "/usr/lib64", "/lib", "/usr/lib")


def _platform(architecture: Architecture, cpu: Cpu) -> str:
    if architecture.machine == "x86-64":
        return "haswell" if cpu.is_intel and "x86-64-v3" in cpu.levels else "x86_64"
    return "i686" if architecture.machine == "i386" else architecture.machine


def _legacy_subfolders(architecture: Architecture, cpu: Cpu, platform: str) -> list[str]:
    parts = ["tls", platform]
    if architecture.machine == "x86-64":
        parts += ["avx512_1", "x86_64"] if cpu.is_intel and "x86-64-v4" in cpu.levels else ["x86_64"]
    choices = (kept for kept in product((1, 0), repeat=len(parts)) if any(kept))
    return list(dict.fromkeys("/".join(compress(parts, kept)) for kept in choices))
