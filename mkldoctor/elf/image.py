"""An ELF file's header and segments, with checked access to its bytes.

Tables are read, not mapped: a mapped file that shrinks kills the reader with SIGBUS.
"""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Callable
from typing import Literal, NamedTuple

MAGIC = b"\x7fELF"
LARGEST_TABLE = 256 << 20
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_GNU_STACK, PT_GNU_RELRO = 1, 2, 3, 0x6474E551, 0x6474E552
PF_X = 1
_HEAD = 1 << 14  # holds all the tables of a small library
_BLOCK = 1 << 13  # the least that is read, since the next table is often wanted next


class ElfError(Exception):
    """The file cannot be loaded; the message says why."""


class NotElfError(ElfError):
    """The file does not even start as ELF."""


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int


class Image:
    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read = read
        self.size = size
        self._head = head = read(0, _HEAD)
        self._last_block = 0, b""
        if not head.startswith(MAGIC):
            raise NotElfError("not an ELF file" if head else "an empty file")
        if len(head) < 64:
            raise ElfError(f"cut short: only {len(head)} bytes")
        if head[4] not in (1, 2) or head[5] not in (1, 2):
            raise ElfError("its ELF header is damaged")
        self.bits = 32 * head[4]
        self.order = "<" if head[5] == 1 else ">"
        self.os_abi = head[7]
        self.word = "Q" if self.bits == 64 else "I"
        header = struct.unpack_from(f"{self.order}HHI3{self.word}I6H", head, 16)
        self.type: int = header[0]
        self.machine: int = header[1]
        self._section_table = header[5], header[10], header[11], header[12]
        self.segments = self._segments(offset=header[4], entry_size=header[8], count=header[9])
        self._loads = [segment for segment in self.segments if segment.type == PT_LOAD]

    def segment(self, type_: int) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == type_), None)

    def require_whole(self) -> None:
        """Raise unless every byte that the loader maps is there."""
        end = max((segment.offset + segment.size for segment in self._loads), default=0)
        if end > self.size:
            raise ElfError(f"cut short: {self.size:,} of at least {end:,} bytes")

    def bytes_at(self, offset: int, size: int) -> bytes:
        if size > LARGEST_TABLE:
            raise ElfError(f"a table in it is larger than the limit of {LARGEST_TABLE >> 20} MiB")
        for start, block in ((0, self._head), self._last_block):
            if start <= offset and offset + size <= start + len(block):
                return block[offset - start : offset - start + size]
        try:
            data = self._read(offset, min(max(size, _BLOCK), self.size - offset)) if offset + size <= self.size else b""
        except OSError as error:
            raise ElfError(f"no longer readable ({error.strerror})") from None
        if len(data) < size:
            raise ElfError("cut short: a table lies past its end")
        if size < _BLOCK:
            self._last_block = offset, data
        return data[:size]

    def memory(self, address: int, size: int, *, exact: bool = True) -> bytes:
        """The bytes that the loader would map at an address. Unless `exact`, fewer at a segment's end."""
        for segment in self._loads:
            if 0 <= (start := address - segment.address) < segment.size:
                return self.bytes_at(segment.offset + start, size if exact else min(size, segment.size - start))
        if size:
            raise ElfError("damaged: a table lies outside its segments")
        return b""

    def integers(self, code: str, data: bytes) -> array[int]:
        numbers: array[int] = array(code)
        numbers.frombytes(data[: len(data) - len(data) % numbers.itemsize])
        if (self.order == "<") != (sys.byteorder == "little"):
            numbers.byteswap()
        return numbers

    def column(self, code: Literal["H", "I"], table: bytes, offset: int, row_size: int) -> array[int]:
        """One field of every row."""
        view = memoryview(table).cast(code)
        return self.integers(code, view[offset // view.itemsize :: row_size // view.itemsize].tobytes())

    def section(self, name: bytes) -> tuple[int, int] | None:
        """The offset and size of a section, if the file still has its section table."""
        offset, entry_size, count, names_index = self._section_table
        layout = struct.Struct(f"{self.order}II4{self.word}")
        if names_index >= count or entry_size < layout.size or offset + entry_size * count > self.size:
            return None
        table = self.bytes_at(offset, entry_size * count)
        sections = [layout.unpack_from(table, index * entry_size) for index in range(count)]
        names = self.bytes_at(*sections[names_index][4:])
        return next(((row[4], row[5]) for row in sections if names.startswith(name + b"\0", row[0])), None)

    def _segments(self, offset: int, entry_size: int, count: int) -> list[Segment]:
        layout = struct.Struct(self.order + ("IIQQQQQQ" if self.bits == 64 else "8I"))
        if count and entry_size != layout.size:
            raise ElfError("its ELF header is damaged")
        rows = layout.iter_unpack(self.bytes_at(offset, count * layout.size))
        if self.bits == 64:
            return [Segment(row[0], row[1], row[2], row[3], row[5]) for row in rows]
        return [Segment(row[0], row[6], row[1], row[2], row[4]) for row in rows]
