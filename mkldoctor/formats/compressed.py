"""Read any part of gzip, zlib or zstd data, without keeping all of it unpacked."""

from __future__ import annotations

import os
import sys
import weakref
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from mkldoctor.cleanup import append, temporary_file
from mkldoctor.errors import InputError

Read = Callable[[int, int], bytes]  # takes an offset and a size, and gives fewer bytes only at the end
OnUnpacked = Callable[[int], None]  # is told each amount that is unpacked for the first time, and may refuse it

_BLOCK = 1 << 18
_PACKED_BLOCK = 1 << 14
_BLOCKS_BETWEEN_CHECKPOINTS = 8  # a checkpoint takes about 50 KB
_CACHED_BLOCKS = 4
GZIP, ZLIB = 31, 15  # zlib's `wbits` for each


def compression_of(head: bytes) -> str | None:
    if head.startswith(b"\x1f\x8b"):
        return "gzip"
    is_skippable_frame = head[1:4] == b"\x2a\x4d\x18" and head[0] >> 4 == 5
    return "zstd" if head.startswith(b"\x28\xb5\x2f\xfd") or is_skippable_frame else None


def unpacking(packed: Read, name: str, on_unpacked: OnUnpacked) -> Read:
    """Reads the data as it was before it was compressed, if it was. Reading past the end tests its checksum."""
    match compression_of(packed(0, 4)):
        case "gzip":
            return Deflated(packed, name, on_unpacked, GZIP).read
        case "zstd":
            return Zstandard(packed, name, on_unpacked).read
    return packed


class _BlockReader(ABC):
    def __init__(self, packed: Read, name: str, on_unpacked: OnUnpacked) -> None:
        self._packed = packed
        self._name = name
        self._on_unpacked = on_unpacked
        self._recent: dict[int, bytes] = {}

    def read(self, offset: int, size: int) -> bytes:
        number, start = divmod(offset, _BLOCK)
        parts = []
        while size > 0 and (part := self._cached(number)[start : start + size]):
            parts.append(part)
            number, start, size = number + 1, 0, size - len(part)
        return b"".join(parts)

    def _cached(self, number: int) -> bytes:
        if number not in self._recent:
            if len(self._recent) == _CACHED_BLOCKS:
                del self._recent[next(iter(self._recent))]
            self._recent[number] = self._block(number)
        return self._recent[number]

    @abstractmethod
    def _block(self, number: int) -> bytes:
        """Empty past the end."""

    def _more_input(self, offset: int) -> bytes:
        if not (data := self._packed(offset, _PACKED_BLOCK)):
            raise InputError(self._name, "its compressed data is cut short")
        return data


@dataclass
class _Cursor:
    """A decompressor at the start of a block."""

    inflater: zlib._Decompress
    block: int = 0
    offset: int = 0  # in the packed data

    def copy(self) -> _Cursor:
        return replace(self, inflater=self.inflater.copy())


class Deflated(_BlockReader):
    """zlib's state can be copied, so reading starts again from the nearest checkpoint."""

    def __init__(self, packed: Read, name: str, on_unpacked: OnUnpacked, wrapper: int) -> None:
        super().__init__(packed, name, on_unpacked)
        self._wrapper = wrapper
        self._cursor = _Cursor(zlib.decompressobj(wrapper))
        self._checkpoints = [self._cursor.copy()]
        self._blocks_seen = 0

    def _block(self, number: int) -> bytes:
        nearest = self._checkpoints[min(number // _BLOCKS_BETWEEN_CHECKPOINTS, len(self._checkpoints) - 1)]
        if not nearest.block <= self._cursor.block <= number:
            self._cursor = nearest.copy()
        while (block := self._next_block()) and self._cursor.block <= number:
            pass
        return block

    def _next_block(self) -> bytes:
        cursor = self._cursor
        try:
            block = self._inflate(cursor)
        except zlib.error:
            raise InputError(self._name, "its compressed data is damaged") from None
        cursor.block += bool(block)
        if cursor.block > self._blocks_seen:
            self._blocks_seen = cursor.block
            self._on_unpacked(len(block))
            if cursor.block % _BLOCKS_BETWEEN_CHECKPOINTS == 0:
                self._checkpoints.append(cursor.copy())
        return block

    def _inflate(self, cursor: _Cursor) -> bytes:
        parts, room = [], _BLOCK
        while room:
            if cursor.inflater.eof:
                if compression_of(self._packed(cursor.offset, 2)) != "gzip":
                    break
                cursor.inflater = zlib.decompressobj(self._wrapper)  # gzip files can be joined
            data = self._more_input(cursor.offset)
            parts.append(cursor.inflater.decompress(data, room))
            left = cursor.inflater.unused_data if cursor.inflater.eof else cursor.inflater.unconsumed_tail
            cursor.offset += len(data) - len(left)
            room -= len(parts[-1])
        return b"".join(parts)


class Zstandard(_BlockReader):
    """zstd's state cannot be copied, so each block is packed again by itself, into a temporary file."""

    def __init__(self, packed: Read, name: str, on_unpacked: OnUnpacked) -> None:
        super().__init__(packed, name, on_unpacked)
        self._zstd = _zstd_module(name)
        self._decompressor = self._zstd.ZstdDecompressor()
        self._offset = 0
        self._is_between_frames = True
        self._file = temporary_file()
        weakref.finalize(self, self._file.close)
        self._starts = [0]  # of each block in that file, and of the one to come

    def _block(self, number: int) -> bytes:
        if number + 1 < len(self._starts):
            start, end = self._starts[number : number + 2]
            return bytes(self._zstd.decompress(os.pread(self._file.fileno(), end - start, start)))
        while (block := self._next_block()) and len(self._starts) <= number + 1:
            pass
        return block

    def _next_block(self) -> bytes:
        try:
            block = self._decompress()
        except self._zstd.ZstdError as error:
            raise InputError(self._name, f"its zstd data cannot be unpacked ({error})") from None
        if block:
            self._on_unpacked(len(block))
            self._keep(self._zstd.compress(block, 1))
        return block

    def _decompress(self) -> bytes:
        parts, room = [], _BLOCK
        while room:
            if self._decompressor.eof:
                self._offset -= len(self._decompressor.unused_data)
                self._decompressor = self._zstd.ZstdDecompressor()
                self._is_between_frames = True
            if self._is_between_frames and not self._packed(self._offset, 1):
                break
            data = self._more_input(self._offset) if self._decompressor.needs_input else b""
            self._offset += len(data)
            self._is_between_frames = False
            parts.append(self._decompressor.decompress(data, room))
            room -= len(parts[-1])
        return b"".join(parts)

    def _keep(self, frame: bytes) -> None:
        append(self._file.fileno(), frame)
        self._starts.append(self._starts[-1] + len(frame))


def _zstd_module(name: str) -> Any:
    try:
        return import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    except ImportError:
        remedy = "use a Python that has it" if sys.version_info >= (3, 14) else "`pip install backports.zstd`"
        raise InputError(name, f"reading it needs zstd: {remedy}, or save the image with gzip") from None
