"""Which function an address lies in, by a 64-bit file's symbol table."""

from __future__ import annotations

import os
from bisect import bisect_left, bisect_right

from mkldoctor.elf.image import Image

_FUNCTION_TYPES = (2, 10)  # STT_FUNC and STT_GNU_IFUNC
_ROW_SIZE, _INFO_OFFSET = 24, 4
_LONGEST_NAME = 1000


class FunctionTable:
    """A stripped file still names the functions that it exports. An address in any other has no name."""

    def __init__(self, image: Image) -> None:
        self._image = image
        symbols, strings = image.section(b".symtab"), image.section(b".strtab")
        if not (symbols and strings):
            symbols, strings = image.section(b".dynsym"), image.section(b".dynstr")
        table = image.bytes_at(*symbols) if symbols and strings and image.bits == 64 else b""
        table = table[: len(table) - len(table) % _ROW_SIZE]
        self._strings = strings or (0, 0)
        self._name_offsets = image.column("I", table, 0, _ROW_SIZE)
        words = image.integers("Q", table)
        self._starts, self._sizes = words[1::3], words[2::3]
        infos = table[_INFO_OFFSET::_ROW_SIZE]
        rows = (row for row, info in enumerate(infos) if info & 0xF in _FUNCTION_TYPES and self._sizes[row])
        self._rows = sorted(rows, key=self._starts.__getitem__)

    def name_at(self, address: int) -> str | None:
        """Of several names for one function, the one that a programmer would write."""
        start_of = self._starts.__getitem__
        end = bisect_right(self._rows, address, key=start_of)
        if not end:
            return None
        start = start_of(self._rows[end - 1])
        aliases = self._rows[bisect_left(self._rows, start, key=start_of) : end]
        names = [self._name(row) for row in aliases if address < start + self._sizes[row]]
        return min(filter(None, names), key=_plainness, default=None)

    def _name(self, row: int) -> str:
        (offset, size), position = self._strings, self._name_offsets[row]
        text = self._image.bytes_at(offset + position, max(0, min(_LONGEST_NAME, size - position)))
        return os.fsdecode(text.partition(b"\0")[0].partition(b"@")[0])


def _plainness(name: str) -> tuple[bool, bool, int]:
    return name.startswith("_"), name.isupper(), len(name)
