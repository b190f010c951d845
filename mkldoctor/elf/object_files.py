"""The symbols of an object file. A build tree has thousands, so only the tables are read, and in bulk."""

from __future__ import annotations

import io
import operator
import re
from collections.abc import Callable, Iterable
from itertools import compress, repeat

from mkldoctor.elf.image import ElfError, Image

SHT_SYMTAB, STB_GLOBAL = 2, 1
_SYMBOL_SIZE, _SECTION_SIZE = 24, 64
_IS_GLOBAL = bytes(info >> 4 == STB_GLOBAL for info in range(256))
_LTO_SYMBOL = re.compile(rb"([^\0]+)\0[^\0]*\0(.).{13}", re.S)  # name, comdat group, kind, and the rest
_LTO_UNDEFINED, _LTO_WEAK_UNDEFINED = b"\2", b"\3"
_ANY_NAME = re.compile(rb"[^\0]+")


class ObjectFile:
    """A 64-bit little-endian object, which nearly all are."""

    def __init__(self, image: Image) -> None:
        self._image = image
        header = image.bytes_at(0, 64)
        offset, (count, self._section_names) = image.integers("Q", header)[5], image.integers("H", header)[30:]
        count = count or image.integers("Q", image.bytes_at(offset, _SECTION_SIZE))[4]  # over 65,279 sections
        table = image.bytes_at(offset, count * _SECTION_SIZE)
        self._words, self._quads = image.integers("I", table), image.integers("Q", table)
        try:
            symbols = self._words[1::16].index(SHT_SYMTAB)
            names, first_global = self._words[16 * symbols + 10 : 16 * symbols + 12]
            self._table, self._names = self._section(symbols)[first_global * _SYMBOL_SIZE :], self._section(names)
            self._lto = self._lto_symbols() if b"__gnu_lto_slim\0" in self._names else []
        except (ValueError, IndexError):
            raise ElfError("it has no symbol table") from None

    def undefined(self, pattern: re.Pattern[bytes] = _ANY_NAME) -> list[bytes]:
        """The names that it needs and that match. Weak ones never fail."""
        if self._lto:
            return [name for name, kind in self._lto if kind == _LTO_UNDEFINED and pattern.match(name)]
        is_needed = map(operator.gt, self._table[4::_SYMBOL_SIZE].translate(_IS_GLOBAL), self._sections())
        return self._names_where(is_needed, pattern)

    def defined(self) -> list[bytes]:
        if self._lto:
            return [name for name, kind in self._lto if kind not in (_LTO_UNDEFINED, _LTO_WEAK_UNDEFINED)]
        return self._names_where(self._sections(), _ANY_NAME)

    def defines(self, name: bytes) -> bool:
        return bool(self._lto or name + b"\0" in self._names) and name in self.defined()

    def _names_where(self, chosen: Iterable[int], pattern: re.Pattern[bytes]) -> list[bytes]:
        starts = compress(self._image.integers("I", self._table)[::6], chosen)
        return [match[0] for match in filter(None, map(pattern.match, repeat(self._names), starts))]

    def _sections(self) -> Iterable[int]:
        """Where each symbol is defined; 0 for nowhere."""
        return self._image.integers("H", self._table)[3::12]

    def _section(self, number: int) -> bytes:
        return self._image.bytes_at(self._quads[8 * number + 3], self._quads[8 * number + 4])

    def _lto_symbols(self) -> list[tuple[bytes, bytes]]:
        """Under -flto, GCC keeps the symbols in a table of its own."""
        names = self._section(self._section_names)
        tables = (at for at, name in enumerate(self._words[::16]) if names.startswith(b".gnu.lto_.symtab", name))
        return [symbol for table in tables for symbol in _LTO_SYMBOL.findall(self._section(table))]


class _OtherObjectFile(ObjectFile):
    """A 32-bit or big-endian object. These are rare, so pyelftools reads them."""

    def __init__(self, image: Image) -> None:
        from elftools.common.exceptions import ELFError
        from elftools.elf.elffile import ELFFile
        from elftools.elf.sections import SymbolTableSection

        try:
            table = ELFFile(io.BytesIO(image.bytes_at(0, image.size))).get_section_by_name(".symtab")
            if not isinstance(table, SymbolTableSection):
                raise ElfError("it has no symbol table")
            symbols = [
                (symbol.name.encode(), symbol["st_info"]["bind"], symbol["st_shndx"]) for symbol in table.iter_symbols()
            ]
        except (ELFError, OverflowError, ValueError):
            raise ElfError("its symbol table is damaged") from None
        self._undefined = [name for name, binding, at in symbols if at == "SHN_UNDEF" and binding == "STB_GLOBAL"]
        self._defined = [name for name, binding, at in symbols if at != "SHN_UNDEF" and binding != "STB_LOCAL"]

    def undefined(self, pattern: re.Pattern[bytes] = _ANY_NAME) -> list[bytes]:
        return [match[0] for name in self._undefined if (match := pattern.match(name + b"\0"))]

    def defined(self) -> list[bytes]:
        return self._defined

    def defines(self, name: bytes) -> bool:
        return name in self._defined


def read_object(read: Callable[[int, int], bytes], size: int) -> ObjectFile:
    """Raises ElfError unless it is a whole object file."""
    image = Image(read, size)
    return ObjectFile(image) if (image.bits, image.order) == (64, "<") else _OtherObjectFile(image)
