"""Static libraries: the index of what they define, and their members."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial

from mkldoctor.elf.image import LARGEST_TABLE, ElfError
from mkldoctor.elf.object_files import ObjectFile, read_object

_HEADER_SIZE = 60
_INDEX_WIDTHS = {b"/": 4, b"/SYM64/": 8}


class Archive:
    """Raises ElfError for what is not an archive, or is damaged."""

    def __init__(self, read: Callable[[int, int], bytes], size: int) -> None:
        self._read, self._size = read, size
        magic = read(0, 8)
        if magic not in (b"!<arch>\n", b"!<thin>\n"):
            raise ElfError("not an archive")
        self._is_thin = magic == b"!<thin>\n"

    def defines(self, name: bytes) -> bool:
        return b"\0" + name + b"\0" in self._index

    def members(self) -> Iterator[ObjectFile]:
        """None for a thin archive, which only names its members."""
        for name, start, size in () if self._is_thin else self._entries():
            if name not in (*_INDEX_WIDTHS, b"//"):
                yield read_object(partial(self._read_from, start), size)

    @cached_property
    def _index(self) -> bytes:
        name, start, size = next(self._entries(), (b"", 0, 0))
        if not (width := _INDEX_WIDTHS.get(name)):
            return b""
        index = self._read(start, min(size, LARGEST_TABLE))
        return b"\0" + index[width * (1 + int.from_bytes(index[:width], "big")) :]

    def _entries(self) -> Iterator[tuple[bytes, int, int]]:
        at = 8
        while at + _HEADER_SIZE <= self._size:
            header = self._read(at, _HEADER_SIZE)
            if not header[48:58].strip().isdigit():
                raise ElfError("a damaged archive")
            size = int(header[48:58])
            yield header[:16].strip(), at + _HEADER_SIZE, size
            at += _HEADER_SIZE + size + size % 2

    def _read_from(self, start: int, offset: int, size: int) -> bytes:
        return self._read(start + offset, size)
