"""Recognise the ways in which a process can be stuck. One that is idle or slow fits none of them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.facts import Setup
from mkldoctor.runtime.hangs.activity import ObservedThread
from mkldoctor.runtime.hangs.facts import (
    Hang,
    LockCycle,
    LockWait,
    OpenMpStandstill,
    OrphanedLock,
    SpinningPool,
    WorkersLostInFork,
)
from mkldoctor.runtime.stacks.frames import Frame, outside_runtime
from mkldoctor.runtime.stacks.process_state import ProcessState

_MUTEX_LOCKS = ("pthread_mutex_lock", "__pthread_mutex_lock")
_OPENMP_LOCKS = ("GOMP_critical", "GOMP_atomic", "omp_set_lock", "omp_set_nest_lock", "gomp_mutex_lock")
# The values with which a waiting thread spins for a second or longer.
_GNU_SPINNING = {"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": r"infinit(e|y)|\d{9,}|\d{3,}m|\d+[gt]"}
_KMP_SPINNING = {"OMP_WAIT_POLICY": "active", "KMP_BLOCKTIME": r"infinit(e|y)|\d{4,}(ms)?", "KMP_LIBRARY": "turnaround"}


class HangPatterns:
    def __init__(self, process: ProcessState, threads: Sequence[ObservedThread], describer: Describer) -> None:
        self._process = process
        self._threads = threads
        self._describer = describer
        self._main = threads[0]
        self._is_watched = len(self._main.samples) > 1  # at a Ctrl-C there is time for one sample only

    def first(self) -> Hang | None:
        return self._lost_workers() or self._stuck_on_mutex() or self._standstill() or self._spinning()

    def _about(self, thread: ObservedThread) -> tuple[str, int, Setup, tuple[Frame, ...]]:
        return self._process.name, self._process.pid, self._describer.setup, thread.stack

    def _lost_workers(self) -> Hang | None:
        """A child that wants a larger team than its parent had does start the additional workers."""
        main = self._main
        if not (self._process.is_fork and main.always_waits_in_openmp and _is_in_libgomp(main)):
            return None
        workers = [thread for thread in self._threads[1:] if thread.is_openmp_worker]
        if main.is_in(*_OPENMP_LOCKS) or not all(self._never_started(worker) for worker in workers):
            return None
        has_rt = any(stem(file.path) == mkl.RT for file in self._process.files)
        return WorkersLostInFork(*self._about(main), mkl_chooses_layer=has_rt)

    def _never_started(self, worker: ObservedThread) -> bool:
        has_work = any(frame.is_application or frame.computes for frame in worker.stack)
        are_stuck = all(thread.is_still or thread.spins_in_one_place for thread in (self._main, worker))
        return self._is_watched and are_stuck and not has_work

    def _stuck_on_mutex(self) -> Hang | None:
        blocked = {
            thread.last.inner_tid: thread
            for thread in self._threads
            if thread.is_still and thread.last.waits_on_own_process and thread.is_in(*_MUTEX_LOCKS)
        }
        waits = {tid: LockWait(tid, thread.last.lock_owner, thread.stack) for tid, thread in blocked.items()}
        alive = {thread.last.inner_tid for thread in self._threads}
        is_quiet = all(thread.is_still for thread in self._threads)  # any thread could release a plain mutex
        for tid, wait in waits.items():
            if cycle := _cycle_through(tid, waits):
                if len(cycle) > 1 or is_quiet:
                    return LockCycle(*self._about(blocked[tid]), cycle)
            elif wait.owner and wait.owner not in alive and is_quiet:
                return OrphanedLock(*self._about(blocked[tid]), wait, self._process.is_fork)
        return None

    def _standstill(self) -> Hang | None:
        """Threads that are no part of the team, such as another library's idle pool, must sleep too."""
        team = [self._main, *(thread for thread in self._threads[1:] if thread.is_openmp_worker)]
        if not (self._is_watched and all(thread.is_still or thread.spins_in_one_place for thread in self._threads)):
            return None
        if not all(thread.always_waits_in_openmp for thread in team):
            return None
        if not all(thread.always_spins or thread.last.waits_on_own_process for thread in team):
            return None
        stacks = {tuple(frame for frame in thread.stack if frame.is_application): thread.stack for thread in team}
        is_asleep = all(thread.is_still for thread in team)
        return OpenMpStandstill(*self._about(self._main), tuple(stacks.values()), is_asleep)

    def _spinning(self) -> Hang | None:
        """A worker that spins while others compute, or between the regions of a busy program, does as it should."""
        spinning = [thread for thread in self._threads if thread.always_spins]
        others = [thread for thread in self._threads if not thread.always_spins]
        if not spinning or not all(thread.state == "waiting" for thread in others):
            return None
        values = _GNU_SPINNING if _is_in_libgomp(spinning[0]) else _KMP_SPINNING
        variables = self._process.variables
        settings = [name for name in values if re.fullmatch(values[name], variables.get(name, "").strip(), re.I)]
        if self._main.always_spins and not all(thread.spins_in_one_place for thread in spinning):
            return None
        if not self._is_watched and (self._main.always_spins or not settings):
            return None
        if not all(thread.is_still for thread in others) and not settings:
            return None
        frame = outside_runtime(spinning[0].stack)
        runtime = frame.product.title if frame and frame.product else "OpenMP"
        return SpinningPool(*self._about(spinning[0]), runtime, len(spinning), tuple(settings))


def _is_in_libgomp(thread: ObservedThread) -> bool:
    frame = outside_runtime(thread.stack)
    if frame and frame.product:
        return frame.product.key == "gnu-openmp"
    return thread.is_in("gomp_")


def _cycle_through(tid: int, waits: dict[int, LockWait]) -> tuple[LockWait, ...]:
    """Empty if following the owners from this thread does not lead back to it."""
    chain = [waits[tid]]
    while chain[-1].owner != tid:
        if chain[-1].owner not in waits or len(chain) == len(waits):
            return ()
        chain.append(waits[chain[-1].owner])
    return tuple(chain)
