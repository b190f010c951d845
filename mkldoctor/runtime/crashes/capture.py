"""Record a crash while its thread is stopped, since nothing can be read from a process once it has died."""

from __future__ import annotations

import os
import resource
import signal
from contextlib import closing, suppress
from itertools import islice
from typing import NamedTuple

from mkldoctor.elf.call_frames import PROGRAM_COUNTER, STACK_POINTER, Registers
from mkldoctor.formats.proc import Region
from mkldoctor.runtime.crashes.facts import StackOverflow
from mkldoctor.runtime.crashes.faults import Fault
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.address_space import PAGE, AddressSpace
from mkldoctor.runtime.stacks.frames import Frame
from mkldoctor.runtime.stacks.process_state import ProcessState, process_state
from mkldoctor.runtime.stacks.threads import sample_thread, thread_ids
from mkldoctor.runtime.stacks.unwinder import activations, stack_of, thread_starter

_LONGEST_INSTRUCTION = 15
_NEAR = 1 << 16  # code touches memory this far below its stack pointer, at most
_LARGEST_FRAME = 1 << 36
_MAX_OTHER_THREADS = 16
_TOP_FRAMES = 4


class CrashRecord(NamedTuple):
    process: ProcessState
    parent_program: str
    tid: int
    info: ptrace.SignalInfo
    sender: str | None  # the program that sent the signal, if another process did
    stack: tuple[Frame, ...]
    other_stacks: tuple[tuple[Frame, ...], ...]  # a worker's own stack does not show who gave it the work
    instruction: bytes
    is_wild_jump: bool
    lowest_address: int  # of all that is mapped
    region: Region | None  # what is mapped at the faulting address
    overflow: StackOverflow | None
    handler_status: int | None  # what its own handler exited with


def capture_crash(tid: int, fault: Fault, handler_status: int | None) -> CrashRecord:
    with closing(AddressSpace(tid)) as space:
        return _record(tid, space, fault, handler_status)


def _record(tid: int, space: AddressSpace, fault: Fault, handler_status: int | None) -> CrashRecord:
    process, info = process_state(tid, space), fault.info
    others = [] if tid == process.pid else [other for other in thread_ids(process.pid) if other != tid]
    stack, counter = stack_of(space, fault.registers), fault.registers[PROGRAM_COUNTER]
    is_wild_jump = not space.is_code(counter)
    return CrashRecord(
        process=process,
        parent_program=_program_of(process.parent),
        tid=tid,
        info=info,
        sender=_program_of(info.sender) if info.sender not in (None, process.inner_pid) else None,
        stack=(stack[1:] or stack) if is_wild_jump else stack,
        other_stacks=tuple(_stack_of_other(other, space) for other in others[:_MAX_OTHER_THREADS]),
        instruction=space.read(counter, _LONGEST_INSTRUCTION),
        is_wild_jump=is_wild_jump,
        lowest_address=space.regions[0].start,
        region=space.region_at(info.address) if info.address else None,
        overflow=_overflow(space, fault, process.pid, is_main=tid == process.pid),
        handler_status=handler_status,
    )


def _program_of(pid: int | None) -> str:
    with suppress(OSError):
        return os.path.basename(os.readlink(f"/proc/{pid}/exe"))
    return "another process"


def _stack_of_other(tid: int, space: AddressSpace) -> tuple[Frame, ...]:
    with suppress(OSError):
        return sample_thread(tid, space).stack
    return ()


def _overflow(space: AddressSpace, fault: Fault, pid: int, *, is_main: bool) -> StackOverflow | None:
    """The stack pointer has left the thread's stack, or is about to, and the fault lies in what it has taken."""
    main_stack = next((region for region in space.regions if region.path == "[stack]"), None)
    stack = main_stack if is_main else space.region_at(fault.thread_pointer)
    address, pointer = fault.info.address, fault.registers[STACK_POINTER]
    if fault.info.number != signal.SIGSEGV or not (stack and address):
        return None
    if not (pointer - _NEAR <= address < stack.start and pointer < stack.start + _NEAR):
        return None
    # A large frame jumps far past the end. Its caller's frame tells that from a coroutine's own stack.
    calls = islice(activations(space, fault.registers), _TOP_FRAMES)
    if not any(stack.start - _NEAR <= call.registers[STACK_POINTER] < stack.end for call in calls):
        return None
    top = stack.end if is_main else fault.thread_pointer
    soft_limit, hard_limit = resource.prlimit(pid, resource.RLIMIT_STACK)
    return StackOverflow(
        size=soft_limit if is_main and soft_limit > 0 else top - stack.start,
        needed=top - _lowest_wanted(fault.registers),
        is_main=is_main,
        starter=None if is_main else thread_starter(space, top),
        soft_limit=soft_limit if soft_limit >= 0 else None,
        hard_limit=hard_limit if hard_limit >= 0 else None,
        is_limited_by_job=soft_limit != resource.getrlimit(resource.RLIMIT_STACK)[0],
    )


def _lowest_wanted(registers: Registers) -> int:
    """Code that takes a large frame page by page keeps the end of it in a register."""
    pointer = registers[STACK_POINTER]
    distances = (pointer - value for value in registers.values() if value > PAGE)
    return pointer - max(distance for distance in distances if distance < _LARGEST_FRAME and distance % PAGE == 0)
