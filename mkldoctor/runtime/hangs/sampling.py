"""Look at the threads of some processes a few times, which tells what is stuck from what is passing through."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import islice, takewhile
from typing import NamedTuple

from mkldoctor.errors import reason_of
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.address_space import AddressSpace
from mkldoctor.runtime.stacks.process_state import ProcessState, process_state, thread_status
from mkldoctor.runtime.stacks.threads import ThreadSample, sample_thread, thread_ids

MAX_PROCESSES = 64
ROUNDS = 5
_SECONDS_BETWEEN_ROUNDS = 0.07  # together longer than the 200 ms for which Intel's OpenMP spins by default
_MAX_SECONDS = 5.0


class ProcessSamples(NamedTuple):
    pid: int
    name: str
    state: ProcessState | None  # None if it is closed to us
    rounds: list[dict[int, ThreadSample]]  # by tid
    root: str = ""  # where its files are, if it is in a container
    refusal: str | None = None  # why its stacks cannot be read


def sample_processes(pids: Iterable[int]) -> list[ProcessSamples]:
    """In a thread of its own: when that ends, the kernel releases whatever it may still be tracing."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(take_samples, pids, ROUNDS, _MAX_SECONDS).result()


def take_samples(pids: Iterable[int], rounds: int, seconds: float) -> list[ProcessSamples]:
    """Once `seconds` have passed, it begins with no further process or round."""
    deadline = time.monotonic() + seconds
    with ExitStack() as spaces:
        opened = []
        for pid in takewhile(lambda _: time.monotonic() < deadline, islice(pids, MAX_PROCESSES)):
            with suppress(OSError):  # it has ended
                process, space = _open(pid, spaces)
                process.rounds.append(_one_round(process, space))
                opened.append((process, space))
        for _ in takewhile(lambda _: time.monotonic() < deadline, range(rounds - 1)):
            time.sleep(_SECONDS_BETWEEN_ROUNDS)
            for process, space in opened:
                process.rounds.append(_one_round(process, space))
    return [process for process, _ in opened if process.rounds[-1]]


def _open(pid: int, spaces: ExitStack) -> tuple[ProcessSamples, AddressSpace | None]:
    process = ProcessSamples(pid, thread_status(pid)["Name"], None, [])
    if not ptrace.IS_SUPPORTED:
        return process._replace(refusal="stacks are read only on x86-64"), None
    try:
        space = spaces.enter_context(closing(AddressSpace(pid)))
        root = "" if os.path.samefile(f"/proc/{pid}/root", "/") else f"/proc/{pid}/root"
        return process._replace(state=process_state(pid, space), root=root), space
    except OSError as error:
        return process._replace(refusal=reason_of(error)), None


def _one_round(process: ProcessSamples, space: AddressSpace | None) -> dict[int, ThreadSample]:
    earlier = process.rounds[-1] if process.rounds else {}
    samples = {}
    with suppress(OSError):
        for tid in thread_ids(process.pid):
            with suppress(OSError):
                now = sample_thread(tid, None)
                has_slept = tid in earlier and now.state != "R" and now.switches == earlier[tid].switches
                if now.state not in "ZX":
                    samples[tid] = earlier[tid] if has_slept else sample_thread(tid, space)
    return samples
