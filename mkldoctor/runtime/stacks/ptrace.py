"""The ptrace system call on x86-64. A request that fails raises OSError: ESRCH when its thread was killed."""

from __future__ import annotations

import ctypes
import os
import platform
from enum import IntEnum
from typing import NamedTuple

IS_SUPPORTED = platform.machine() == "x86_64"
ALL_THREADS = 0x40000000  # __WALL, for waiting

_CONT, _GETREGS, _SETREGS, _DETACH = 7, 12, 13, 17
_SETOPTIONS, _GETEVENTMSG, _GETSIGINFO, _SEIZE, _INTERRUPT, _LISTEN = 0x4200, 0x4201, 0x4202, 0x4206, 0x4207, 0x4208
_PR_SET_PDEATHSIG, _PR_SET_PTRACER = 1, 0x59616D61
_KERNEL_ORDER = """r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip
    cs eflags rsp ss fs_base gs_base ds es fs gs"""
_DWARF_ORDER = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip"

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_libc.ptrace.restype = ctypes.c_long
_libc.prctl.argtypes = (ctypes.c_int, *[ctypes.c_ulong] * 4)


class TraceEvent(IntEnum):
    """Why a thread has stopped."""

    SIGNAL = 0
    FORK = 1
    VFORK = 2
    CLONE = 3
    EXEC = 4
    EXIT = 6
    STOP = 128  # it is new, was interrupted by us, or is stopped by job control


class UserRegisters(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in _KERNEL_ORDER.split()]

    def numbered(self) -> dict[int, int]:
        """Under their numbers in DWARF."""
        return {number: getattr(self, name) % (1 << 64) for number, name in enumerate(_DWARF_ORDER.split())}


class SignalInfo(NamedTuple):
    number: int
    code: int
    detail: int

    @property
    def is_sent(self) -> bool:
        """By a process, with `kill` or `raise`; otherwise it comes from the kernel."""
        return self.code <= 0

    @property
    def sender(self) -> int | None:
        return self.detail & 0xFFFFFFFF if self.is_sent else None

    @property
    def address(self) -> int | None:
        return None if self.is_sent else self.detail


def seize(tid: int, *events: TraceEvent) -> None:
    _request(_SEIZE, tid, _options(events))


def report_events(tid: int, *events: TraceEvent) -> None:
    _request(_SETOPTIONS, tid, _options(events))


def interrupt(tid: int) -> None:
    _request(_INTERRUPT, tid)


def resume(tid: int, signal: int = 0) -> None:
    _request(_CONT, tid, signal)


def leave_stopped(tid: int) -> None:
    """As job control left it, until it gets SIGCONT."""
    _request(_LISTEN, tid)


def detach(tid: int, signal: int = 0) -> None:
    _request(_DETACH, tid, signal)


def registers_of(tid: int) -> UserRegisters:
    registers = UserRegisters()
    _request(_GETREGS, tid, ctypes.addressof(registers))
    return registers


def set_registers(tid: int, registers: UserRegisters) -> None:
    _request(_SETREGS, tid, ctypes.addressof(registers))


def event_message(tid: int) -> int:
    message = ctypes.c_ulong()
    _request(_GETEVENTMSG, tid, ctypes.addressof(message))
    return message.value


def signal_info(tid: int) -> SignalInfo:
    info = (ctypes.c_uint64 * 16)()
    _request(_GETSIGINFO, tid, ctypes.addressof(info))
    return SignalInfo(ctypes.c_int32(info[0]).value, ctypes.c_int32(info[1]).value, info[2])


def allow_tracer(pid: int) -> None:
    """Where Yama lets only ancestors trace, as on Ubuntu, a process can name one more tracer of its own."""
    _libc.prctl(_PR_SET_PTRACER, pid, 0, 0, 0)


def signal_on_parents_death(signal: int) -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal, 0, 0, 0)


def _options(events: tuple[TraceEvent, ...]) -> int:
    return sum(1 << event for event in events)


def _request(request: int, tid: int, data: int = 0) -> None:
    if _libc.ptrace(request, tid, None, data) < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
