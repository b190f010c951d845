"""Call frame information (`.eh_frame`) of x86-64 code: where a function keeps its caller's registers.

One function's entry is looked up through `.eh_frame_hdr`. pyelftools decodes the whole section, which for MKL or
PyTorch takes many seconds.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from mkldoctor.elf.dwarf import DwarfReader, evaluate
from mkldoctor.elf.image import ElfError

Read = Callable[[int, int], bytes]  # the bytes at an address; fewer where memory ends
Registers = Mapping[int, int]  # by their numbers in DWARF

FRAME_POINTER, STACK_POINTER, PROGRAM_COUNTER = 6, 7, 16
_CALLEE_SAVED = (3, FRAME_POINTER, 12, 13, 14, 15)
_SORTED_TABLE = 0x3B  # pairs of 32-bit offsets from the header, which is what every linker writes
_ROW_SIZE = 8
_LARGEST_ENTRY = 1 << 20


class Saved(NamedTuple):
    """Where a value is: at an offset from the frame's address, in a register, or as an expression says."""

    how: Literal["at offset", "register", "at expression", "expression", "undefined"]
    number: int = 0
    expression: bytes = b""


@dataclass
class FrameLayout:
    """The rules at one instruction. The frame's address (CFA) is the stack pointer as it was before the call."""

    base: int = STACK_POINTER
    offset: int = 0
    expression: bytes = b""  # gives the frame's address in place of those two
    saved: dict[int, Saved] = field(default_factory=dict)
    is_signal_frame: bool = False

    @property
    def is_outermost(self) -> bool:
        return self.saved.get(PROGRAM_COUNTER) == Saved("undefined")

    def copy(self) -> FrameLayout:
        return replace(self, saved=dict(self.saved))

    def caller(self, registers: Registers, word_at: Callable[[int], int]) -> dict[int, int]:
        """The caller's registers. Raises KeyError if that takes one which is not known."""
        if self.expression:
            frame = evaluate(self.expression, registers, word_at, [])
        else:
            frame = registers[self.base] + self.offset
        caller = {number: registers[number] for number in _CALLEE_SAVED if number in registers}
        caller[STACK_POINTER] = frame
        for number, saved in self.saved.items():
            if saved.how == "at offset":
                caller[number] = word_at(frame + saved.number)
            elif saved.how == "register" and saved.number in registers:
                caller[number] = registers[saved.number]
            elif saved.expression:
                value = evaluate(saved.expression, registers, word_at, [frame])
                caller[number] = word_at(value) if saved.how == "at expression" else value
        return caller


class _CommonEntry(NamedTuple):
    """What the entries of many functions share (CIE)."""

    code_unit: int
    data_unit: int
    pointer_encoding: int
    augmentation: bytes
    instructions: DwarfReader


class CallFrames:
    """Those of one loaded file. Raises ElfError for what is damaged or unknown."""

    def __init__(self, read: Read, header: int) -> None:
        self._read = read
        self._header = header
        reader = DwarfReader(read(header, 20), header)
        _, section_encoding, count_encoding, table_encoding = reader.take(4)
        if table_encoding != _SORTED_TABLE:
            raise ElfError("its call frames have no index")
        reader.pointer(section_encoding)
        self._count = reader.pointer(count_encoding)
        self._table = reader.address

    def layout_at(self, address: int) -> FrameLayout | None:
        index = bisect_right(range(self._count), address, key=lambda index: self._row(index)[0]) - 1
        if index < 0:
            return None
        entry = self._entry(self._row(index)[1])
        common = self._common_entry(entry.address - entry.fixed("I"))
        start = entry.pointer(common.pointer_encoding)
        if address >= start + entry.pointer(common.pointer_encoding & 0xF):
            return None
        if common.augmentation.startswith(b"z"):
            entry.block()
        program = _FrameProgram(common, start, address)
        program.run(common.instructions)
        program.initial = program.layout.copy()
        program.run(entry)
        return program.layout

    def _row(self, index: int) -> tuple[int, int]:
        """The addresses of a function and of its entry."""
        row = DwarfReader(self._read(self._table + index * _ROW_SIZE, _ROW_SIZE))
        return self._header + row.fixed("i"), self._header + row.fixed("i")

    def _entry(self, address: int) -> DwarfReader:
        length = DwarfReader(self._read(address, 4)).fixed("I")
        return DwarfReader(self._read(address + 4, min(length, _LARGEST_ENTRY)), address + 4)

    def _common_entry(self, address: int) -> _CommonEntry:
        entry = self._entry(address)
        entry.take(5)  # its identifier and version
        augmentation = entry.text()
        code_unit, data_unit, _ = entry.unsigned(), entry.signed(), entry.unsigned()
        data = DwarfReader(entry.block() if augmentation.startswith(b"z") else b"")
        encoding = 0
        for letter in augmentation.decode("latin-1"):
            if letter == "R":
                encoding = data.fixed("B")
            elif letter == "P":  # a personality routine
                data.pointer(data.fixed("B"))
            elif letter == "L":
                data.take(1)
        return _CommonEntry(code_unit, data_unit, encoding, augmentation, entry)


class _FrameProgram:
    """Runs DW_CFA instructions up to one address."""

    def __init__(self, common: _CommonEntry, start: int, address: int) -> None:
        self.layout = FrameLayout(is_signal_frame=b"S" in common.augmentation)
        self.initial = self.layout.copy()
        self._common = common
        self._remaining = address - start
        self._remembered: list[FrameLayout] = []

    def run(self, code: DwarfReader) -> None:
        while not code.is_at_end and self._remaining >= 0:
            self._step(code)

    def _step(self, code: DwarfReader) -> None:  # noqa: C901 (one branch an instruction)
        layout, unit = self.layout, self._common.data_unit
        match divmod(code.fixed("B"), 0x40):
            case 1, delta:  # advance_loc
                self._remaining -= delta * self._common.code_unit
            case 0, (2 | 3 | 4) as size:  # advance_loc1, 2 and 4
                self._remaining -= code.fixed("BHI"[size - 2]) * self._common.code_unit
            case 2, register:  # offset
                layout.saved[register] = Saved("at offset", code.unsigned() * unit)
            case 3, register:  # restore
                self._restore(register)
            case 0, 0x00:  # nop
                pass
            case 0, (0x05 | 0x11) as opcode:  # offset_extended, and its signed form
                register, offset = code.unsigned(), code.unsigned() if opcode == 0x05 else code.signed()
                layout.saved[register] = Saved("at offset", offset * unit)
            case 0, 0x06:  # restore_extended
                self._restore(code.unsigned())
            case 0, 0x07:  # undefined
                layout.saved[code.unsigned()] = Saved("undefined")
            case 0, 0x08:  # same_value
                layout.saved.pop(code.unsigned(), None)
            case 0, 0x09:  # register
                register = code.unsigned()
                layout.saved[register] = Saved("register", code.unsigned())
            case 0, 0x0A:  # remember_state
                self._remembered.append(layout.copy())
            case 0, 0x0B if self._remembered:  # restore_state
                self.layout = self._remembered.pop()
            case 0, 0x0C:  # def_cfa
                layout.base, layout.offset, layout.expression = code.unsigned(), code.unsigned(), b""
            case 0, 0x0D:  # def_cfa_register
                layout.base, layout.expression = code.unsigned(), b""
            case 0, 0x0E:  # def_cfa_offset
                layout.offset = code.unsigned()
            case 0, 0x0F:  # def_cfa_expression
                layout.expression = code.block()
            case 0, (0x10 | 0x16) as opcode:  # expression, val_expression
                register = code.unsigned()
                layout.saved[register] = Saved("at expression" if opcode == 0x10 else "expression", 0, code.block())
            case 0, 0x12:  # def_cfa_sf
                layout.base, layout.offset, layout.expression = code.unsigned(), code.signed() * unit, b""
            case 0, 0x13:  # def_cfa_offset_sf
                layout.offset = code.signed() * unit
            case 0, 0x2E:  # GNU_args_size
                code.unsigned()
            case _:
                raise ElfError("its call frames use an unknown instruction")

    def _restore(self, register: int) -> None:
        if register in self.initial.saved:
            self.layout.saved[register] = self.initial.saved[register]
        else:
            self.layout.saved.pop(register, None)
