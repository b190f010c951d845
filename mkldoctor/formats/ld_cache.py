"""`/etc/ld.so.cache`, in the formats that ldconfig has written since glibc 2.2."""

from __future__ import annotations

import os
import struct

_OLD_MAGIC = b"ld.so-1.7.0\0"
_NEW_MAGIC = b"glibc-ld.so.cache1.1"
_BIG_ENDIAN = 3


def parse_ld_cache(data: bytes) -> dict[str, list[str]]:
    """Each name's paths, in the loader's order. Like the loader, take a damaged cache as empty."""
    if data.startswith(_OLD_MAGIC) and len(data) >= 16:
        end_of_old = 16 + 12 * int.from_bytes(data[12:16], "little")
        data = data[end_of_old + -end_of_old % 8 :]
    if not data.startswith(_NEW_MAGIC) or len(data) < 48:
        return {}
    order = ">" if data[28] & 3 == _BIG_ENDIAN else "<"
    (count,) = struct.unpack_from(order + "I", data, 20)
    if 48 + 24 * count > len(data):
        return {}

    def string(offset: int) -> str:
        return os.fsdecode(data[offset : max(offset, data.find(0, offset, offset + 4096))])

    paths: dict[str, list[str]] = {}
    for name, path in struct.iter_unpack(order + "4xII12x", data[48 : 48 + 24 * count]):
        paths.setdefault(string(name), []).append(string(path))
    return paths
