"""Symbol versions: those a file defines and those it requires."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator

from mkldoctor.elf.dynamic import Dynamic, Tag
from mkldoctor.elf.image import ElfError

VER_FLG_BASE, VER_FLG_WEAK = 1, 2
HIDDEN = 0x8000
_LARGEST_TABLE = 1 << 16


class Versions:
    def __init__(self, dynamic: Dynamic) -> None:
        self.names: dict[int, bytes] = {}  # by the index that `.gnu.version` gives each symbol
        self.defined: set[str] = set()
        self.has_tags = False  # some linkers define only the file's own name, which tags no symbol
        self.needed: dict[str, list[str]] = {}
        self._order = dynamic.image.order
        try:
            if Tag.VERDEF in dynamic:
                self._read_definitions(dynamic)
            if Tag.VERNEED in dynamic:
                self._read_needs(dynamic)
        except struct.error:
            raise ElfError("damaged: its symbol versions are unreadable") from None

    def _read_definitions(self, dynamic: Dynamic) -> None:
        table = dynamic.image.memory(dynamic[Tag.VERDEF], _LARGEST_TABLE, exact=False)
        for offset, (_, flags, index, _, _, first_name, _) in self._linked(table, 0, "4H3I"):
            name = dynamic.string(struct.unpack_from(self._order + "I", table, offset + first_name)[0])
            self.defined.add(os.fsdecode(name))
            if not flags & VER_FLG_BASE:
                self.names[index & ~HIDDEN] = name
                self.has_tags = True

    def _read_needs(self, dynamic: Dynamic) -> None:
        table = dynamic.image.memory(dynamic[Tag.VERNEED], _LARGEST_TABLE, exact=False)
        room = len(table) // 16
        for offset, (_, _, library, first, _) in self._linked(table, 0, "2H3I"):
            needed = self.needed.setdefault(os.fsdecode(dynamic.string(library)), [])
            for _, (_, flags, index, name, _) in self._linked(table, offset + first, "I2H2I"):
                if (room := room - 1) < 0:
                    raise ElfError("damaged: its symbol versions overlap")
                self.names[index & ~HIDDEN] = version = dynamic.string(name)
                if not flags & VER_FLG_WEAK:
                    needed.append(os.fsdecode(version))

    def _linked(self, table: bytes, offset: int, layout: str) -> Iterator[tuple[int, tuple[int, ...]]]:
        """Records whose last field is the distance to the next."""
        while True:
            record = struct.unpack_from(self._order + layout, table, offset)
            yield offset, record
            if not record[-1]:
                return
            offset += record[-1]
