"""Where the threads of a process are, at one moment.

A thread that sleeps is read through /proc alone. One that runs has to be paused for its registers.
"""

from __future__ import annotations

import errno
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from mkldoctor.elf.call_frames import PROGRAM_COUNTER, STACK_POINTER, Registers
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.address_space import AddressSpace
from mkldoctor.runtime.stacks.frames import Frame
from mkldoctor.runtime.stacks.interrupted_calls import CallRestarter
from mkldoctor.runtime.stacks.process_state import thread_status
from mkldoctor.runtime.stacks.unwinder import stack_of, state_of_caller, words_in_view

FUTEX, SCHED_YIELD = 202, 24
_INTERRUPTED = (errno.EINTR, *range(512, 517))  # and the kernel's own codes for a restart
_FUTEX_PRIVATE = 128
_MUTEX_OWNER_OFFSET = 8  # in glibc's pthread_mutex_t
_PAUSE, _SPIN_LOOP_BYTES = b"\xf3\x90", 48
_SECONDS_TO_STOP = 0.2


class ThreadSample(NamedTuple):
    tid: int
    inner_tid: int  # what its own process calls it, which differs in a container
    state: str  # the kernel's letter: R, S, D, T or t
    switches: int  # how often it has left the CPU
    system_call: int | None = None
    stack: tuple[Frame, ...] = ()  # empty if it could not be read
    is_in_spin_loop: bool = False
    caller_state: int = 0  # of one that spins
    words_in_view: Mapping[int, bytes] = {}  # likewise, by address
    waits_on_own_process: bool = False  # without a timeout, on a futex that no other process can wake
    lock_owner: int = 0  # the inner tid that its futex names, if that is a mutex


class _Position(NamedTuple):
    registers: Registers
    system_call: int | None
    arguments: tuple[int, ...] = ()
    was_woken: bool = False  # from a system call, by a signal or by us


def thread_ids(pid: int) -> list[int]:
    """The main thread first."""
    return sorted(map(int, os.listdir(f"/proc/{pid}/task")), key=lambda tid: (tid != pid, tid))


def sample_thread(tid: int, space: AddressSpace | None) -> ThreadSample:
    """Without `space`, only its state. Raises OSError if it has ended."""
    status = thread_status(tid)
    switches = int(status["voluntary_ctxt_switches"]) + int(status["nonvoluntary_ctxt_switches"])
    sample = ThreadSample(tid, int(status.get("NSpid", str(tid)).split()[-1]), status["State"][0], switches)
    if space and sample.state not in "ZX":
        with suppress(OSError), ExitStack() as pause:
            position = _position_asleep(tid) or pause.enter_context(_paused(tid))
            return _located(sample, position, space)
    return sample


def _located(sample: ThreadSample, position: _Position, space: AddressSpace) -> ThreadSample:
    nearby = space.read(position.registers[PROGRAM_COUNTER] - _SPIN_LOOP_BYTES, 2 * _SPIN_LOOP_BYTES)
    sample = sample._replace(
        state="S" if position.was_woken and sample.state == "R" else sample.state,
        system_call=position.system_call,
        stack=stack_of(space, position.registers),
        is_in_spin_loop=position.system_call == SCHED_YIELD or (position.system_call is None and _PAUSE in nearby),
    )
    if sample.is_in_spin_loop:
        return sample._replace(
            caller_state=state_of_caller(space, position.registers),
            words_in_view=words_in_view(space, position.registers),
        )
    if position.system_call != FUTEX or not position.arguments:
        return sample
    word, operation, _, timeout = position.arguments[:4]
    return sample._replace(
        waits_on_own_process=bool(operation & _FUTEX_PRIVATE) and not timeout,
        lock_owner=int.from_bytes(space.read(word + _MUTEX_OWNER_OFFSET, 4), "little"),
    )


def _position_asleep(tid: int) -> _Position | None:
    number, *rest = Path(f"/proc/{tid}/syscall").read_text().split()
    if number == "running":
        return None
    *arguments, pointer, counter = (int(word, 16) for word in rest)
    call = int(number) if int(number) >= 0 else None
    return _Position({STACK_POINTER: pointer, PROGRAM_COUNTER: counter}, call, tuple(arguments))


@contextmanager
def _paused(tid: int) -> Iterator[_Position]:
    """One that we trace already stays stopped, with its stop still to be waited for."""
    is_ours = int(thread_status(tid)["TracerPid"]) == os.getpid()
    if not is_ours:
        ptrace.seize(tid)
    ptrace.interrupt(tid)
    event, number = divmod(_await_stop(tid), 256)
    try:
        if event == ptrace.TraceEvent.STOP:
            CallRestarter().restart(tid)
        registers = ptrace.registers_of(tid)
        call = registers.orig_rax if registers.orig_rax >= 0 else None
        yield _Position(registers.numbered(), call, was_woken=call is not None and -registers.rax in _INTERRUPTED)
    finally:
        if not is_ours:
            ptrace.detach(tid, number if event == ptrace.TraceEvent.SIGNAL else 0)


def _await_stop(tid: int) -> int:
    """It does not wait for an exit, since the status of that belongs to the thread's parent."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while not (stop := os.waitid(os.P_PID, tid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT | ptrace.ALL_THREADS)):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.0005)
    return stop.si_status
