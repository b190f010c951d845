"""The faults of a traced thread, and which of them its handlers are still dealing with."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

from mkldoctor.elf.call_frames import PROGRAM_COUNTER, STACK_POINTER, Registers
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.address_space import AddressSpace
from mkldoctor.runtime.stacks.unwinder import activations

_MAX_REMEMBERED = 64


class Fault(NamedTuple):
    """A signal, and the thread as it was when the signal came."""

    info: ptrace.SignalInfo
    registers: Registers
    thread_pointer: int  # glibc keeps a thread's own data at the top of its stack


def fault_of(tid: int) -> Fault:
    registers = ptrace.registers_of(tid)
    return Fault(ptrace.signal_info(tid), registers.numbered(), registers.fs_base)


class HandledFaults:
    """Those of one thread that went to a handler. Java takes thousands, so adding one reads nothing."""

    def __init__(self) -> None:
        self._by_place: dict[tuple[int, int], Fault] = {}

    def add(self, fault: Fault) -> None:
        place = _place(fault.registers)
        if place not in self._by_place or not fault.info.is_sent:  # a signal that is raised again lands on its fault
            self._by_place[place] = fault
        if len(self._by_place) > _MAX_REMEMBERED:
            del self._by_place[next(iter(self._by_place))]

    def unresolved(self, tid: int) -> Fault | None:
        """The first whose handler the thread is still in, or has only just returned from."""
        with closing(AddressSpace(tid)) as space:
            places = [_place(call.registers) for call in activations(space, ptrace.registers_of(tid).numbered())]
        return next(filter(None, map(self._by_place.get, reversed(places))), None)


def _place(registers: Registers) -> tuple[int, int]:
    return registers[PROGRAM_COUNTER], registers[STACK_POINTER]
