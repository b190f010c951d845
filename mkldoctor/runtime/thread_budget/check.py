"""Do the job's thread pools fit its CPUs? `run` and `check --pid` both ask it here."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Literal

from mkldoctor.atlas.thread_pools import BINDING_VARIABLES
from mkldoctor.finding import Report
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.cpu_quota import cpu_limit
from mkldoctor.runtime.proc_files import family_of, threads_of
from mkldoctor.runtime.process_tree import LiveProcess, snapshot_of
from mkldoctor.runtime.run_context import RunSetting
from mkldoctor.runtime.thread_budget.facts import BusyPools
from mkldoctor.runtime.thread_budget.pools import pool_libraries
from mkldoctor.runtime.thread_budget.sampler import MIN_CROWDED_SECONDS, CrowdedMoment, ThreadSampler
from mkldoctor.target import Target

_SECONDS_BETWEEN_SAMPLES = 0.03
_SECONDS_FOR_A_GLANCE = 0.15


def check_thread_budget(pid: int) -> Report:
    """Of a running process and its descendants. It takes a second or more only if they look crowded at a glance."""
    processes = []
    for member in family_of(pid):
        with suppress(OSError):
            processes.append(LiveProcess(member, len(threads_of(member)), snapshot_of(member)))
    if not any(process.threads > 1 and pool_libraries(process.snapshot.mapped) for process in processes):
        return Report()
    sampler, started = ThreadSampler(), time.monotonic()
    while not sampler.crowding:
        patience = 3 * MIN_CROWDED_SECONDS if sampler.crowded_seconds else _SECONDS_FOR_A_GLANCE
        if time.monotonic() - started > patience:
            return Report()
        time.sleep(_SECONDS_BETWEEN_SAMPLES)
        sampler.sample(processes)
    return judge_crowding(Target.open(variables=processes[0].snapshot.variables), sampler.crowding)


def judge_crowding(target: Target, moment: CrowdedMoment, command: Sequence[str] = ()) -> Report:
    """`target` has the variables with which the job was started."""
    from mkldoctor.runtime.observer import RunObserver

    variables = moment.snapshots[0].variables
    fact = BusyPools(
        processes=moment.processes,
        seconds=moment.seconds,
        limit=moment.limit,
        unpinned=cpu_limit(len(os.sched_getaffinity(0)), moment.allowances),
        pinned=moment.pinned,
        libraries=tuple(dict.fromkeys(path for snapshot in moment.snapshots for path in snapshot.mapped)),
        bindings=tuple(
            RunSetting(name, variables[name], inherited=target.variables.get(name) == variables[name])
            for name in BINDING_VARIABLES
            if variables.get(name, "").lower() not in ("", "false", "none", "disabled")
        ),
        launcher=_launcher(variables),
        context=RunObserver(target, moment.snapshots, command).context,
    )
    return judge_facts([fact])


def _launcher(variables: Mapping[str, str]) -> Literal["open-mpi", "slurm"] | None:
    if "OMPI_COMM_WORLD_SIZE" in variables:
        return "open-mpi"
    return "slurm" if "SLURM_STEP_ID" in variables else None
