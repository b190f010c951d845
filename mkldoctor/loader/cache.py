"""A target's `ld.so.cache`, and which of a name's entries glibc takes."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from mkldoctor.formats.ld_cache import CacheEntry, cache_entries
from mkldoctor.fs import FileSystem
from mkldoctor.loader.libc import USUAL_CACHE, Libc

# What ldconfig marks a library with, by machine and word size.
_FLAGS = {
    ("x86-64", 64): (0x303,),
    ("x86-64", 32): (0x803,),
    ("i386", 32): (0x1, 0x3),
    ("aarch64", 64): (0xA03,),
    ("arm", 32): (0x3, 0x903, 0xB03),
    ("ppc64", 64): (0x503,),
    ("s390", 64): (0x403,),
}
_LEGACY_HWCAP_BITS = {"x86_64": 1, "avx512_1": 2, "i686": 49, "haswell": 50, "tls": 63}  # by the name of the subfolder
_IN_GLIBC_HWCAPS = 1 << 62
_LEVEL_MASK = 0x3FF  # of the upper word: the ISA level that the file is marked with, less one


def read_cache(fs: FileSystem, path: str = USUAL_CACHE) -> dict[str, list[CacheEntry]]:
    """Like the loader, take one that cannot be read as empty."""
    try:
        return cache_entries(fs.read_bytes(path))
    except OSError:
        return {}


def chosen_path(entries: Sequence[CacheEntry], libc: Libc) -> str | None:
    """It takes one, and tries no other if that file is gone."""
    flags = _FLAGS.get((libc.architecture.machine, libc.architecture.bits))
    own = [entry for entry in entries if flags is None or entry.flags in flags]
    tuned = [entry for entry in own if entry.hwcap & _IN_GLIBC_HWCAPS and _is_level_reached(entry, libc)]
    for subfolder in libc.subfolders:
        for entry in tuned:
            if posixpath.dirname(entry.path).endswith(f"/{subfolder}"):
                return entry.path
    allowed = sum(1 << bit for name, bit in _LEGACY_HWCAP_BITS.items() if name in libc.subfolders)
    return next((entry.path for entry in own if not entry.hwcap & ~allowed), None)


def _is_level_reached(entry: CacheEntry, libc: Libc) -> bool:
    return libc.highest_isa_level is None or (entry.hwcap >> 32 & _LEVEL_MASK) < libc.highest_isa_level
