"""Symbol versions: those a file defines and those it requires."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from contextlib import suppress

from mkldoctor.elf.dynamic import Dynamic, Tag
from mkldoctor.elf.image import ElfError

VER_FLG_BASE, VER_FLG_WEAK = 1, 2
HIDDEN = 0x8000
_USUAL_TABLE, _LARGEST_TABLE = 1 << 11, 1 << 16  # no tag gives the size


class Versions:
    def __init__(self, dynamic: Dynamic) -> None:
        self.names: dict[int, bytes] = {}  # by the index that `.gnu.version` gives each symbol
        self.defined: set[str] = set()
        self.has_tags = False  # some linkers define only the file's own name, which tags no symbol
        self.needed: dict[str, list[str]] = {}
        self._order = dynamic.image.order
        for size in (_USUAL_TABLE, _LARGEST_TABLE):
            with suppress(struct.error):
                if Tag.VERDEF in dynamic:
                    self._read_definitions(dynamic, dynamic.image.memory(dynamic[Tag.VERDEF], size, exact=False))
                if Tag.VERNEED in dynamic:
                    self._read_needs(dynamic, dynamic.image.memory(dynamic[Tag.VERNEED], size, exact=False))
                return
        raise ElfError("damaged: its symbol versions are unreadable")

    def _read_definitions(self, dynamic: Dynamic, table: bytes) -> None:
        for offset, (_, flags, index, _, _, first_name, _) in self._linked(table, 0, "4H3I"):
            name = dynamic.string(struct.unpack_from(self._order + "I", table, offset + first_name)[0])
            self.defined.add(os.fsdecode(name))
            if not flags & VER_FLG_BASE:
                self.names[index & ~HIDDEN] = name
                self.has_tags = True

    def _read_needs(self, dynamic: Dynamic, table: bytes) -> None:
        self.needed = {}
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
