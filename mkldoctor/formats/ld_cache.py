"""`/etc/ld.so.cache`, in the three formats that ldconfig writes: old, new, and the new one after the old."""

from __future__ import annotations

import os
import struct
from typing import NamedTuple

_OLD_MAGIC = b"ld.so-1.7.0"
_NEW_MAGIC = b"glibc-ld.so.cache1.1"
_BIG_ENDIAN = 3

_Row = tuple[int, int, int, int]  # flags, the offsets of the name and of the path, and hwcap


class CacheEntry(NamedTuple):
    path: str
    flags: int  # the architecture
    hwcap: int  # what it needs of the processor


def cache_entries(data: bytes) -> dict[str, list[CacheEntry]]:
    """Each name's entries, in the loader's order. Like the loader, take a damaged cache as empty."""
    rows, strings = _old_table(data) if data.startswith(_OLD_MAGIC) else _new_table(data)

    def string(offset: int) -> str:
        return os.fsdecode(strings[offset : max(offset, strings.find(0, offset, offset + 4096))])

    entries: dict[str, list[CacheEntry]] = {}
    for flags, name, path, hwcap in rows:
        entries.setdefault(string(name), []).append(CacheEntry(string(path), flags, hwcap))
    return entries


def _old_table(data: bytes) -> tuple[list[_Row], bytes]:
    end = 16 + 12 * int.from_bytes(data[12:16], "little")
    if end > len(data):
        return [], b""
    if data.startswith(_NEW_MAGIC, start_of_new := end + -end % 8):
        return _new_table(data[start_of_new:])
    return [(flags, name, path, 0) for flags, name, path in struct.iter_unpack("<III", data[16:end])], data[end:]


def _new_table(data: bytes) -> tuple[list[_Row], bytes]:
    if not data.startswith(_NEW_MAGIC) or len(data) < 48:
        return [], b""
    order = ">" if data[28] & 3 == _BIG_ENDIAN else "<"
    (count,) = struct.unpack_from(order + "I", data, 20)
    if 48 + 24 * count > len(data):
        return [], b""
    return list(struct.iter_unpack(order + "III4xQ", data[48 : 48 + 24 * count])), data
