"""What a file's notes say: its build's identity, and what it demands of the processor."""

from __future__ import annotations

import struct
from collections.abc import Iterator

from mkldoctor.elf.image import Image

PT_NOTE = 4
_X86_MACHINES = (3, 62)
_PROPERTY_NOTE = b"\5\0\0\0GNU\0"  # its type, NT_GNU_PROPERTY_TYPE_0, and its owner
_BUILD_ID_NOTE = b"\3\0\0\0GNU\0"  # NT_GNU_BUILD_ID
_X86_ISA_1_NEEDED = 0xC0008002
_LONGEST_NOTES = 1 << 12


def x86_isa_level(image: Image) -> int:
    """The x86-64 feature level that the file is marked as needing: 3 for x86-64-v3, and 0 without a mark."""
    if image.machine not in _X86_MACHINES:
        return 0
    return _needed_levels(next(_notes(image, _PROPERTY_NOTE), b""), image.bits // 8).bit_length()


def build_id(image: Image) -> str:
    """The linker's digest of the file, in hexadecimal. Empty if it has none, or is big-endian."""
    return next(_notes(image, _BUILD_ID_NOTE), b"").hex()


def _notes(image: Image, mark: bytes) -> Iterator[bytes]:
    """The contents of those with this type and owner."""
    for segment in image.segments:
        if segment.type == PT_NOTE and segment.size <= _LONGEST_NOTES and segment.offset + segment.size <= image.size:
            notes = image.bytes_at(segment.offset, segment.size)
            if (at := notes.find(mark)) >= 8:
                size = int.from_bytes(notes[at - 4 : at], "little")
                yield notes[at + len(mark) :][:size]


def _needed_levels(properties: bytes, alignment: int) -> int:
    """One bit for each level, the baseline's lowest."""
    offset = 0
    while offset + 12 <= len(properties):
        type_, size, value = struct.unpack_from("<III", properties, offset)
        if type_ == _X86_ISA_1_NEEDED and size == 4:
            return int(value)
        offset += 8 + size + -size % alignment
    return 0
