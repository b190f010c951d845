"""DWARF's numbers, pointers and expressions, as far as call frames use them."""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Mapping

from mkldoctor.elf.image import ElfError

_WORD_MASK = (1 << 64) - 1
_POINTER_FORMATS = {0x0: "Q", 0x2: "H", 0x3: "I", 0x4: "Q", 0xA: "h", 0xB: "i", 0xC: "q"}
_RELATIVE_TO_ITSELF = 0x10

_DEREF, _CONSTU, _CONSTS, _DROP, _PLUS_UCONST = 0x06, 0x10, 0x11, 0x13, 0x23
_CONSTANTS = dict(enumerate("BbHhIiQq", 0x08))
_LITERALS, _REGISTERS = range(0x30, 0x50), range(0x70, 0x90)
_OPERATORS: dict[int, Callable[[int, int], int]] = {
    0x1A: operator.and_,
    0x1C: operator.sub,
    0x1E: operator.mul,
    0x21: operator.or_,
    0x22: operator.add,
    0x24: lambda value, bits: value << min(bits, 64),
    0x2A: operator.ge,
}


class DwarfReader:
    """Reads on through some bytes. `address` is that of the next one."""

    def __init__(self, data: bytes, address: int = 0) -> None:
        self._data = data
        self._start = self.address = address

    @property
    def is_at_end(self) -> bool:
        return self.address - self._start >= len(self._data)

    def take(self, size: int) -> bytes:
        position = self.address - self._start
        if position + size > len(self._data):
            raise ElfError("its call frames are cut short")
        self.address += size
        return self._data[position : position + size]

    def fixed(self, code: str) -> int:
        number: int = struct.unpack(f"<{code}", self.take(struct.calcsize(code)))[0]
        return number

    def unsigned(self) -> int:
        return self._leb128()[0]

    def signed(self) -> int:
        number, bits = self._leb128()
        return number - (1 << bits) if number >> (bits - 1) else number

    def block(self) -> bytes:
        return self.take(self.unsigned())

    def text(self) -> bytes:
        return b"".join(iter(lambda: self.take(1), b"\0"))

    def pointer(self, encoding: int) -> int:
        if encoding & 0xF not in _POINTER_FORMATS:
            raise ElfError("its call frames use an unknown kind of pointer")
        base = self.address if encoding & 0x70 == _RELATIVE_TO_ITSELF else 0
        return base + self.fixed(_POINTER_FORMATS[encoding & 0xF])

    def _leb128(self) -> tuple[int, int]:
        """The number, and how many bits it was written in."""
        number = bits = 0
        while True:
            (byte,) = self.take(1)
            number |= (byte & 0x7F) << bits
            bits += 7
            if byte < 0x80:
                return number, bits


def evaluate(expression: bytes, registers: Mapping[int, int], word_at: Callable[[int], int], stack: list[int]) -> int:
    """Raises LookupError for a register that is not known, or a stack that runs empty."""
    code = DwarfReader(expression)
    while not code.is_at_end:
        opcode = code.fixed("B")
        if opcode in _LITERALS:
            stack.append(_LITERALS.index(opcode))
        elif opcode in _REGISTERS:
            stack.append(registers[_REGISTERS.index(opcode)] + code.signed())
        elif opcode in _CONSTANTS:
            stack.append(code.fixed(_CONSTANTS[opcode]))
        elif opcode in (_CONSTU, _CONSTS):
            stack.append(code.unsigned() if opcode == _CONSTU else code.signed())
        elif opcode in _OPERATORS:
            right = stack.pop() & _WORD_MASK
            stack.append(_OPERATORS[opcode](stack.pop(), right) & _WORD_MASK)
        elif opcode == _DEREF:
            stack.append(word_at(stack.pop()))
        elif opcode == _PLUS_UCONST:
            stack.append(stack.pop() + code.unsigned())
        elif opcode == _DROP:
            stack.pop()
        else:
            raise ElfError("its call frames use an unknown operation")
    return stack[-1] & _WORD_MASK
