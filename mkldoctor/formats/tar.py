"""The members of a tar archive, and where the bytes of each lie.

`tarfile` takes longer over the headers than `tar -x` takes to unpack, and reads a damaged header as the archive's end.
It is the oracle in tests.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from typing import NamedTuple
from zlib import adler32

from mkldoctor import limits
from mkldoctor.errors import InputError

BLOCK = 512
_END = bytes(BLOCK)
_FILE_TYPES = {
    b"2": stat.S_IFLNK,
    b"3": stat.S_IFCHR,
    b"4": stat.S_IFBLK,
    b"5": stat.S_IFDIR,
    b"6": stat.S_IFIFO,
}
_HARD_LINK, _SPARSE, _PAX, _GLOBAL_PAX = b"1", b"S", b"x", b"g"
_LONG_NAMES = {b"L": b"path", b"K": b"linkpath"}  # GNU's, with the PAX key that says the same


class TarMember(NamedTuple):
    path: str
    mode: int  # with the type of file
    offset: int = 0
    size: int = 0
    link: str = ""
    is_hard_link: bool = False
    is_sparse: bool = False  # then its bytes do not lie in one piece


def is_tar(head: bytes) -> bool:
    return len(head) >= BLOCK and (head[:BLOCK] == _END or _has_right_checksum(head))


def tar_members(read: Callable[[int, int], bytes], name: str) -> Iterator[TarMember]:
    """Raises InputError for an archive that is cut short or damaged."""
    try:
        yield from _members(read, name)
    except EOFError:
        raise InputError(name, "the archive is cut short") from None
    except ValueError:
        raise InputError(name, "a header of the tar archive is damaged") from None


def _members(read: Callable[[int, int], bytes], name: str) -> Iterator[TarMember]:
    offset = data_end = 0
    extended: dict[bytes, bytes] = {}
    extended_size = 0
    while (header := read(offset, BLOCK)) != _END:
        if len(header) < BLOCK:
            # umoci ends a layer right after its last member's data.
            if header or extended or (data_end and not read(data_end - 1, 1)):
                raise EOFError
            return
        if not _has_right_checksum(header):
            raise ValueError
        kind, size = header[156:157], _number(header[124:136])
        offset += BLOCK
        if kind in (_PAX, _GLOBAL_PAX) or kind in _LONG_NAMES:
            extended_size += BLOCK + size
            limits.TAR_HEADER.enforce(extended_size, name)
            extended |= _extension(kind, read(offset, size), size)
        else:
            if kind == _SPARSE and header[482]:
                offset = _after_sparse_map(read, offset)
            member = _member(header, extended, offset, size)
            yield member
            size, extended, extended_size = member.size, {}, 0
        data_end = offset + size
        offset = data_end + -size % BLOCK


def _member(header: bytes, extended: dict[bytes, bytes], offset: int, size: int) -> TarMember:
    kind, path = header[156:157], _field(header[:100])
    if header[345] and header[257:263] == b"ustar\0":
        path = _field(header[345:500]) + b"/" + path
    link = _field(header[157:257]) if header[157] else b""
    is_sparse = kind == _SPARSE
    if extended:
        path = extended.get(b"GNU.sparse.name") or extended.get(b"path") or path
        link = extended.get(b"linkpath") or link
        size = int(extended.get(b"size") or size)
        is_sparse |= any(key.startswith(b"GNU.sparse.") for key in extended)
    if size < 0:
        raise ValueError
    file_type = _FILE_TYPES.get(kind, stat.S_IFDIR if path.endswith(b"/") else stat.S_IFREG)
    is_hard_link = kind == _HARD_LINK
    if is_hard_link or file_type != stat.S_IFREG:
        size = 0
    mode = file_type | (_number(header[100:108]) & 0o7777)
    return TarMember(os.fsdecode(path), mode, offset, size, os.fsdecode(link), is_hard_link, is_sparse)


def _extension(kind: bytes, data: bytes, size: int) -> dict[bytes, bytes]:
    """What an extended header says of the member after it."""
    if len(data) < size:
        raise EOFError
    if kind in _LONG_NAMES:
        return {_LONG_NAMES[kind]: _field(data)}
    records, start = {}, 0
    while kind == _PAX and start < size:  # each is "LENGTH key=value\n"
        space = data.index(b" ", start)
        end = start + int(data[start:space])
        if not space < end <= size:
            raise ValueError
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        records[key], start = value, end
    return records


def _after_sparse_map(read: Callable[[int, int], bytes], offset: int) -> int:
    while read(offset + 504, 1) == b"\1":  # another block of the map follows
        offset += BLOCK
    return offset + BLOCK


def _has_right_checksum(header: bytes) -> bool:
    # The low half of Adler-32 is one more than the sum of up to 256 bytes, and is far quicker than sum().
    before, after = header[:148] + header[156:264], header[264:BLOCK]
    total = (adler32(before) & 0xFFFF) + (adler32(after) & 0xFFFF) - 2 + 8 * ord(" ")
    try:
        return total == _number(header[148:156])
    except ValueError:
        return False


def _field(data: bytes) -> bytes:
    return data.partition(b"\0")[0]


def _number(data: bytes) -> int:
    if data[0] == 0x80:  # too large for octal digits
        return int.from_bytes(data[1:], "big")
    if (number := int(data.strip(b"\0 ") or b"0", 8)) < 0:
        raise ValueError
    return number
