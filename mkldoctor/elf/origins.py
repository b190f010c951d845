"""What an object or a program records of the sources that it was compiled from."""

from __future__ import annotations

import re
from typing import NamedTuple

from mkldoctor.elf.image import LARGEST_TABLE, Image

_STT_FILE, _SYMBOL_SIZE = 4, 24
_START_UP_FILE = re.compile(r"(.*/)?(\w*crt\w*\.[co]|(init|abi-note|elf-init|static-reloc|offloadstuff)\.c|)")
_GFORTRAN = re.compile(rb"GNU Fortran\d* \d[^\0]*")


class Origins(NamedTuple):
    sources: list[str]  # none if it is stripped
    by_gcc: bool  # no other compiler has signed it
    gfortran_flags: list[list[str]]  # of each way that gfortran was run, if with -g


def origins(image: Image) -> Origins:
    """Raises ElfError if a table is damaged."""
    table, names = (_section(image, name) if image.bits == 64 else b"" for name in (b".symtab", b".strtab"))
    table = table[: len(table) - len(table) % _SYMBOL_SIZE]
    symbols = zip(image.integers("I", table)[::6], table[4::_SYMBOL_SIZE], strict=True)
    files = [names[at : names.find(b"\0", at)].decode(errors="replace") for at, info in symbols if info == _STT_FILE]
    signatures = [line for line in _section(image, b".comment").split(b"\0") if line and not line.startswith(b"Linker")]
    return Origins(
        [file for file in files if not _START_UP_FILE.fullmatch(file)],
        bool(signatures) and all(signature.startswith(b"GCC:") for signature in signatures),
        [found.decode(errors="replace").split() for found in _GFORTRAN.findall(_section(image, b".debug_str"))],
    )


def _section(image: Image, name: bytes) -> bytes:
    offset, size = image.section(name) or (0, 0)
    return image.bytes_at(offset, size) if 0 < size <= LARGEST_TABLE else b""
