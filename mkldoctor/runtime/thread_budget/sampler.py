"""Count a job's runnable threads again and again, and keep its most crowded moment."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from mkldoctor.atlas.thread_pools import sizing_variables, thread_count
from mkldoctor.fs import FileSystem
from mkldoctor.runtime.cpu_quota import allowances, cpu_limit
from mkldoctor.runtime.proc_files import process_stat, threads_of
from mkldoctor.runtime.process_tree import LiveProcess, ProcessSnapshot
from mkldoctor.runtime.run_context import CpuLimit
from mkldoctor.runtime.thread_budget.facts import BusyProcess, is_crowded
from mkldoctor.runtime.thread_budget.pools import pool_libraries, starters_of

# Idle pools spin for up to 0.2 s, so less than this proves nothing.
MIN_CROWDED_SECONDS = 1.0
_MIN_SHARE = 0.25  # of the time in which any pool worked
_MAX_SECONDS_A_SAMPLE = 0.5


class CrowdedMoment(NamedTuple):
    processes: tuple[BusyProcess, ...]
    snapshots: tuple[ProcessSnapshot, ...]
    limit: CpuLimit
    allowances: tuple[CpuLimit, ...]  # quotas and allocations, which hold wherever the threads run
    pinned: tuple[BusyProcess, ...]
    seconds: float = 0.0  # for which the job was crowded in all

    @property
    def runnable(self) -> int:
        return sum(process.runnable for process in self.processes)


class ThreadSampler:
    def __init__(self) -> None:
        self._starters: dict[int, dict[int, str]] = {}  # for each process, the file that started each thread
        self._allowances: tuple[CpuLimit, ...] | None = None
        self._last_sample = time.monotonic()
        self._busy_seconds = self.crowded_seconds = 0.0
        self._worst: CrowdedMoment | None = None

    @property
    def crowding(self) -> CrowdedMoment | None:
        """The worst moment, if the job was crowded for long enough to matter."""
        if self._worst and self.crowded_seconds >= max(MIN_CROWDED_SECONDS, self._busy_seconds * _MIN_SHARE):
            return self._worst._replace(seconds=self.crowded_seconds)
        return None

    def sample(self, processes: Sequence[LiveProcess]) -> bool:
        """True while the job looks crowded, and more samples are needed to be sure."""
        now = time.monotonic()
        seconds, self._last_sample = min(now - self._last_sample, _MAX_SECONDS_A_SAMPLE), now
        candidates = [one for one in processes if one.threads > 1 and pool_libraries(one.snapshot.mapped)]
        self._starters = {one.pid: self._starters.get(one.pid, {}) for one in candidates}
        working = [(busy, one.snapshot) for one in candidates if (busy := self._busy(one))]
        if not working:
            return False
        self._busy_seconds += seconds
        moment = self._moment(*zip(*working, strict=True))
        if not (moment.pinned or is_crowded(moment.runnable, moment.limit.cpus)):
            return False
        self.crowded_seconds += seconds
        if not self._worst or moment.runnable > self._worst.runnable:
            self._worst = moment
        return self.crowded_seconds < 2 * MIN_CROWDED_SECONDS

    def _moment(self, processes: tuple[BusyProcess, ...], snapshots: tuple[ProcessSnapshot, ...]) -> CrowdedMoment:
        if self._allowances is None:
            self._allowances = allowances(FileSystem(), snapshots[0].variables, processes[0].pid)
        cpus = frozenset.union(*(process.cpus for process in processes))
        pinned = tuple(one for one in processes if is_crowded(one.runnable, len(one.cpus)) and _is_one_core(one.cpus))
        return CrowdedMoment(processes, snapshots, cpu_limit(len(cpus), self._allowances), self._allowances, pinned)

    def _busy(self, process: LiveProcess) -> BusyProcess | None:
        """None unless a thread of a pool is runnable, so that workers of one thread each never count."""
        threads = threads_of(process.pid)
        runnable = {thread for thread in threads if (stat := process_stat(process.pid, thread)) and stat.is_runnable}
        if not runnable - {process.pid}:
            return None
        is_pool_known = True
        try:
            pool_of = self._pools(process, threads - {process.pid})
        except OSError:
            pool_of, is_pool_known = _presumed_pools(process.snapshot, runnable - {process.pid}), False
        workers = runnable & pool_of.keys()
        if not workers:
            return None
        at_work = {pool_of[thread] for thread in workers}
        pools = Counter(pool for pool in pool_of.values() if pool in at_work)
        # Each caller has a team of its own, so there are no more of them than the pools have threads.
        callers = min(max(1, len(runnable - workers)), pools.total())
        cpus = _cpus_of(runnable | {process.pid})
        return BusyProcess(process.pid, pools, len(workers) + callers, callers, cpus, is_pool_known) if cpus else None

    def _pools(self, process: LiveProcess, threads: set[int]) -> dict[int, str]:
        known = self._starters[process.pid]
        if unknown := threads - known.keys():
            known = known | starters_of(process.pid, unknown)
        self._starters[process.pid] = known = {thread: known[thread] for thread in threads & known.keys()}
        libraries = pool_libraries(process.snapshot.mapped)
        return {thread: starter for thread, starter in known.items() if starter in libraries}


def _presumed_pools(snapshot: ProcessSnapshot, threads: set[int]) -> dict[int, str]:
    """Where threads cannot be told apart, they go to a loaded pool that no variable holds to one thread."""
    for pool in pool_libraries(snapshot.mapped):
        values = (snapshot.variables.get(name, "") for name in sizing_variables(pool, snapshot.mapped))
        if next(filter(None, map(thread_count, values)), 0) != 1:
            return dict.fromkeys(threads, pool)
    return {}


def _cpus_of(threads: set[int]) -> frozenset[int]:
    cpus: set[int] = set()
    for thread in threads:
        with suppress(OSError):
            cpus |= os.sched_getaffinity(thread)
    return frozenset(cpus)


@cache
def _is_one_core(cpus: frozenset[int]) -> bool:
    """One CPU, or the hardware threads of one core."""
    siblings = {FileSystem().text(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings") for cpu in cpus}
    return len(cpus) == 1 or (len(siblings) == 1 and "" not in siblings)
