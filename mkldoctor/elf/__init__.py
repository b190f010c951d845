"""ELF files, as the dynamic loader reads them."""

from mkldoctor.elf.binary import Architecture, Binary, read_binary
from mkldoctor.elf.image import ElfError, Image, NotElfError
from mkldoctor.elf.symbols import ListedSymbols, Symbols

__all__ = ["Architecture", "Binary", "ElfError", "Image", "ListedSymbols", "NotElfError", "Symbols", "read_binary"]
