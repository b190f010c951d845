"""Walk a thread's stack: by call frame information, and where there is none, by searching for a return address."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from mkldoctor.elf.call_frames import PROGRAM_COUNTER, STACK_POINTER, Registers
from mkldoctor.elf.image import ElfError
from mkldoctor.runtime.stacks.address_space import WORD, AddressSpace
from mkldoctor.runtime.stacks.frames import Frame, outside_runtime

MAX_FRAMES = 200
_SEARCHED_BYTES = 1 << 16
_LOCALS_BYTES = 1024
_THREAD_DATA_BYTES = 1 << 19  # thread-local variables lie between the top of a stack and its first frame
_SIGRETURN = bytes.fromhex("48c7c00f0000000f05")  # what a signal handler returns to


class Activation(NamedTuple):
    """A call that has not returned."""

    registers: Registers
    is_interrupted: bool  # its program counter is the next instruction to run, and no return address
    is_guess: bool = False

    @property
    def address(self) -> int:
        return self.registers[PROGRAM_COUNTER] - (0 if self.is_interrupted else 1)


def stack_of(space: AddressSpace, registers: Registers) -> tuple[Frame, ...]:
    """Innermost first."""
    return tuple(_frame(space, call.address, call.is_guess) for call in activations(space, registers))


def state_of_caller(space: AddressSpace, registers: Registers) -> int:
    """A hash of the local variables of the code that called into OpenMP. It changes as that code's loops go on."""
    for call in activations(space, registers):
        frame = _frame(space, call.address, call.is_guess)
        if frame.family != "openmp" and not frame.is_language_runtime:
            return hash((*call.registers.values(), space.read(call.registers[STACK_POINTER], _LOCALS_BYTES)))
    return 0


def words_in_view(space: AddressSpace, registers: Registers) -> dict[int, bytes]:
    """What OpenMP's registers and local variables point to, outside the stack. A barrier counts its rounds there."""
    top = bottom = registers[STACK_POINTER]
    pointers: set[int] = set()
    for call in activations(space, registers):
        frame = _frame(space, call.address, call.is_guess)
        top = call.registers[STACK_POINTER]
        if frame.family != "openmp" and not frame.is_language_runtime:
            break
        pointers.update(call.registers.values())
    local = space.read(bottom, min(max(top - bottom, 0), _LOCALS_BYTES))
    pointers.update(array("Q", local[: len(local) - len(local) % WORD]))
    stack = space.region_at(bottom)
    return {at: space.read(at, WORD) for at in pointers if space.region_at(at) not in (None, stack)}


def activations(space: AddressSpace, registers: Registers) -> Iterator[Activation]:
    def walk() -> Iterator[Activation]:
        call: Activation | None = Activation(registers, is_interrupted=True)
        while call:
            yield call
            call = _caller(space, call)

    return islice(walk(), MAX_FRAMES)


def thread_starter(space: AddressSpace, stack_top: int) -> Frame | None:
    """The outermost frame that is not the C library's, however deep the stack is."""
    region = space.region_at(stack_top)
    start = max(region.start if region else stack_top, stack_top - _THREAD_DATA_BYTES)
    found = [value for _, value in _return_addresses(space, start, stack_top - start)]
    return outside_runtime([_frame(space, value - 1, is_guess=True) for value in reversed(found)])


def _frame(space: AddressSpace, address: int, is_guess: bool) -> Frame:
    if space.is_code(address) and (module := space.module_at(address)):
        return Frame(module.path, address - module.bias, is_guess=is_guess)
    return Frame(None, address, is_guess=is_guess)


def _caller(space: AddressSpace, call: Activation) -> Activation | None:
    layout = space.layout_at(call.address)
    if not layout:
        return _by_searching(space, call)
    if layout.is_outermost:
        return None
    try:
        registers = layout.caller(call.registers, space.word_at)
        counter = registers[PROGRAM_COUNTER]
    except (LookupError, ElfError):
        return _by_searching(space, call)
    if layout.is_signal_frame:
        return Activation(registers, is_interrupted=True)
    if registers[STACK_POINTER] > call.registers[STACK_POINTER] and _is_return_address(space, counter):
        return Activation(registers, is_interrupted=False)
    return _by_searching(space, call)  # assembly code often moves the stack pointer without saying so


def _by_searching(space: AddressSpace, call: Activation) -> Activation | None:
    pointer = call.registers[STACK_POINTER]
    for slot, value in _return_addresses(space, pointer, _SEARCHED_BYTES):
        is_wild_call = slot == pointer and not space.is_code(call.address)  # then nothing has been pushed since
        registers = {**call.registers, STACK_POINTER: slot + WORD, PROGRAM_COUNTER: value}
        return Activation(registers, is_interrupted=False, is_guess=not is_wild_call)
    return None


def _return_addresses(space: AddressSpace, start: int, size: int) -> Iterator[tuple[int, int]]:
    """Each with the place where it stands."""
    region = space.region_at(start)
    data = space.read(start, min(size, region.end - start)) if region else b""
    for index, value in enumerate(array("Q", data[: len(data) - len(data) % WORD])):
        if value and _is_return_address(space, value) and space.module_at(value):
            yield start + index * WORD, value


def _is_return_address(space: AddressSpace, address: int) -> bool:
    if not space.is_code(address):
        return False
    return _ends_with_call(space, address) or space.read(address, len(_SIGRETURN)) == _SIGRETURN


def _ends_with_call(space: AddressSpace, end: int) -> bool:
    code = space.read(end - 7, 7).rjust(7, b"\0")
    if code[-5] == 0xE8 and space.is_code(end + int.from_bytes(code[-4:], "little", signed=True)):
        return True
    # An indirect call is FF /2, in one of these lengths.
    return any(code[-length] == 0xFF and code[1 - length] >> 3 & 7 == 2 for length in (2, 3, 4, 6, 7))
