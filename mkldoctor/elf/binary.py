"""What the loader wants to know about one file."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from mkldoctor.elf.dynamic import Dynamic, Tag
from mkldoctor.elf.dynsym import SymbolTable
from mkldoctor.elf.image import PF_X, PT_GNU_STACK, PT_INTERP, ElfError, Image
from mkldoctor.elf.notes import x86_isa_level
from mkldoctor.elf.symbols import Symbols

ET_EXEC, ET_DYN = 2, 3
DF_BIND_NOW = 0x8
DF_1_NOW, DF_1_NODEFLIB, DF_1_PIE = 0x1, 0x800, 0x8000000
_MACHINES = {3: "i386", 8: "mips", 20: "ppc", 21: "ppc64", 22: "s390", 40: "arm", 62: "x86-64", 183: "aarch64"}
_MACHINES |= {243: "riscv", 258: "loongarch"}


class Architecture(NamedTuple):
    machine: str
    bits: int
    little_endian: bool = True

    def __str__(self) -> str:
        return f"{self.bits}-bit {self.machine}"


X86_64 = Architecture("x86-64", 64)


@dataclass(frozen=True, eq=False)
class Binary:
    symbols: Symbols
    architecture: Architecture = X86_64
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: str | None = None
    runpath: str | None = None
    interpreter: str | None = None
    is_program: bool = False
    binds_now: bool = False
    skips_default_folders: bool = False
    needs_executable_stack: bool = False
    isa_level: int = 0  # 3 if it is marked as needing x86-64-v3
    os_abi: int = 0
    image: Image | None = None  # None for a library that is known only from the atlas
    is_known_file: bool = False  # it has no image, but the atlas has all that the loader reads of this very file


def read_binary(read: Callable[[int, int], bytes], size: int) -> Binary:
    """Read a program or shared library through `read(offset, size)`. Symbols are read when asked for."""
    image = Image(read, size)
    if image.type not in (ET_EXEC, ET_DYN):
        raise ElfError("neither a program nor a shared library")
    image.require_whole()
    dynamic = Dynamic(image)
    flags = dynamic.get(Tag.FLAGS_1, 0)
    interpreter, stack = image.segment(PT_INTERP), image.segment(PT_GNU_STACK)
    machine = _MACHINES.get(image.machine, f"machine {image.machine}")
    return Binary(
        symbols=SymbolTable(dynamic),
        architecture=Architecture(machine, image.bits, image.order == "<"),
        soname=dynamic.text(Tag.SONAME),
        needed=dynamic.texts(Tag.NEEDED),
        rpath=dynamic.text(Tag.RPATH),
        runpath=dynamic.text(Tag.RUNPATH),
        interpreter=interpreter and os.fsdecode(image.bytes_at(interpreter.offset, interpreter.size).split(b"\0")[0]),
        is_program=image.type == ET_EXEC or bool(flags & DF_1_PIE) or Tag.DEBUG in dynamic,
        binds_now=bool(flags & DF_1_NOW or dynamic.get(Tag.FLAGS, 0) & DF_BIND_NOW or Tag.BIND_NOW in dynamic),
        skips_default_folders=bool(flags & DF_1_NODEFLIB),
        needs_executable_stack=bool(stack.flags & PF_X) if stack else machine in ("x86-64", "i386"),
        isa_level=x86_isa_level(image),
        os_abi=image.os_abi,
        image=image,
    )
