"""The dynamic section and its string table."""

from __future__ import annotations

import os
from enum import IntEnum
from functools import cached_property

from mkldoctor.elf.image import PT_DYNAMIC, ElfError, Image

LARGEST_DYNAMIC_SECTION = 1 << 20


class Tag(IntEnum):
    NEEDED = 1
    PLTRELSZ = 2
    HASH = 4
    STRTAB = 5
    SYMTAB = 6
    RELA = 7
    RELASZ = 8
    STRSZ = 10
    SONAME = 14
    RPATH = 15
    REL = 17
    RELSZ = 18
    PLTREL = 20
    DEBUG = 21
    JMPREL = 23
    BIND_NOW = 24
    RUNPATH = 29
    FLAGS = 30
    GNU_HASH = 0x6FFFFEF5
    VERSYM = 0x6FFFFFF0
    FLAGS_1 = 0x6FFFFFFB
    VERDEF = 0x6FFFFFFC
    VERNEED = 0x6FFFFFFE


class Dynamic(dict[int, int]):
    """Each tag's last value. Empty for a static file."""

    def __init__(self, image: Image) -> None:
        self.image = image
        segment = image.segment(PT_DYNAMIC)
        data = image.bytes_at(segment.offset, min(segment.size, LARGEST_DYNAMIC_SECTION)) if segment else b""
        words = image.integers(image.word, data)
        tags = words[::2]
        self._entries = list(zip(tags[: tags.index(0)] if 0 in tags else tags, words[1::2], strict=False))
        super().__init__(self._entries)
        if segment and segment.size and not (Tag.STRTAB in self and Tag.SYMTAB in self):
            raise ElfError("damaged: its dynamic section has no symbol table")

    @cached_property
    def strings(self) -> bytes:
        table = self.image.memory(self.get(Tag.STRTAB, 0), self.get(Tag.STRSZ, 0))
        return table if table.endswith(b"\0") else table + b"\0"

    def string(self, offset: int) -> bytes:
        """One string, without reading a table of megabytes for it."""
        if offset >= self.get(Tag.STRSZ, 0):
            raise ElfError("damaged: a name lies outside its string table")
        if self[Tag.STRSZ] > 1 << 16 and "strings" not in vars(self):
            name, result, _ = self.image.memory(self[Tag.STRTAB] + offset, 1024, exact=False).partition(b"\0")
            if result:
                return name
        return self.strings[offset : self.strings.index(0, offset)]

    def texts(self, wanted: Tag) -> tuple[str, ...]:
        return tuple(os.fsdecode(self.string(value)) for tag, value in self._entries if tag == wanted)

    def text(self, tag: Tag) -> str | None:
        return os.fsdecode(self.string(self[tag])) if tag in self else None
