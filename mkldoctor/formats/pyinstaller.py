"""The archive that PyInstaller puts into its bootloader: the files, a table of them, and a cookie at the end."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.errors import InputError

Read = Callable[[int, int], bytes]

_MAGIC = b"MEI\014\013\012\013\016"
_COOKIE = struct.Struct("!8sIIII64s")
_ENTRY = struct.Struct("!IIIIBc")
_SECTION_HEADERS_AT = 0x28  # e_shoff, in a 64-bit ELF header
_BOOTLOADER = 1 << 17
_TAIL = 1 << 14  # the archive is an ELF section, so the section headers follow it


class Cookie(NamedTuple):
    start: int  # of the archive in the file
    table_offset: int
    table_size: int
    python_version: str
    python_library: str


class BundledFile(NamedTuple):
    name: str
    kind: str  # b: a binary, x: data, n: a link, o: an option, d: a file of another app; the rest is Python code
    offset: int  # in the file
    packed_size: int
    size: int
    is_compressed: bool


def find_cookie(read: Read, size: int) -> Cookie | None:
    tail_start = max(size - _TAIL, 0)
    tail = read(tail_start, _TAIL)
    at = tail.rfind(_MAGIC)
    if at < 0 or at + _COOKIE.size > len(tail):
        return None
    _, length, table_offset, table_size, version, library = _COOKIE.unpack_from(tail, at)
    if b"python" not in library:
        return None
    major, minor = divmod(version, 100 if version >= 100 else 10)
    start = tail_start + at + _COOKIE.size - length
    return Cookie(start, table_offset, table_size, f"{major}.{minor}", _text(library))


def is_cut_short(read: Read, size: int) -> bool:
    """A bootloader whose section headers, and so whose cookie, lie past the end of the file."""
    section_headers = int.from_bytes(read(_SECTION_HEADERS_AT, 8), "little")
    return section_headers > size and all(mark in read(0, _BOOTLOADER) for mark in (b"_MEI", b"pyi-"))


def members(read: Read, size: int, cookie: Cookie, name: str) -> Iterator[BundledFile]:
    damaged = InputError(name, "a PyInstaller app whose table of files is damaged or cut short")
    if cookie.start < 0 or cookie.start + cookie.table_offset + cookie.table_size > size:
        raise damaged
    limits.ARCHIVE_NAMES.enforce(cookie.table_size, name)
    table, at = read(cookie.start + cookie.table_offset, cookie.table_size), 0
    files, total = limits.Budget(limits.ARCHIVE_FILES), limits.Budget(limits.FROZEN_SIZE)
    while at < len(table):
        if at + _ENTRY.size > len(table):
            raise damaged
        length, offset, packed_size, unpacked_size, is_compressed, kind = _ENTRY.unpack_from(table, at)
        if length < _ENTRY.size or offset + packed_size > cookie.table_offset:
            raise damaged
        files.spend(1, name)
        total.spend(unpacked_size, name)
        limits.ARCHIVE_PATH.enforce(length - _ENTRY.size, name)
        limits.enforce_growth(packed_size, unpacked_size, name)
        path = _text(table[at + _ENTRY.size : at + length])
        yield BundledFile(
            path, kind.decode("latin-1"), cookie.start + offset, packed_size, unpacked_size, is_compressed > 0
        )
        at += length


def _text(padded: bytes) -> str:
    return os.fsdecode(padded.partition(b"\0")[0])
