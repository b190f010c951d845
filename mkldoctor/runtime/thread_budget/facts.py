"""The busy threads of a job at one moment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence
from mkldoctor.frozen import frozen
from mkldoctor.runtime.run_context import CpuLimit, RunContext, RunSetting

# A few threads too many cost little, and a data loader or a second pool that winds down adds them for a moment.
TOLERATED_THREADS_PER_CPU = 1.5


def is_crowded(threads: int, cpus: int) -> bool:
    return threads > cpus * TOLERATED_THREADS_PER_CPU


class BusyProcess(NamedTuple):
    """A process in which a thread pool is at work."""

    pid: int
    pools: Mapping[str, int]  # the library that started each, and its number of threads, which excludes the caller
    runnable: int  # those of the pools, and the program's own threads that call them
    callers: int
    cpus: frozenset[int]  # on which those may run
    is_pool_known: bool = True  # otherwise its threads were put down to the pool that is loaded

    @property
    def threads(self) -> int:
        return sum(self.pools.values()) + self.callers

    @property
    def teams(self) -> int:
        """How many sets of threads work side by side."""
        return max(self.callers, len(self.pools))


@frozen
class BusyPools(Fact):
    """More threads were runnable than the CPUs that they had, for a good part of the time that they worked."""

    processes: tuple[BusyProcess, ...]  # at the worst moment
    seconds: float
    limit: CpuLimit  # of the job as it ran
    unpinned: CpuLimit  # what it would have if no process of it were bound
    pinned: tuple[BusyProcess, ...]  # those with all their threads on one core
    libraries: tuple[str, ...]  # that these processes have loaded
    bindings: tuple[RunSetting, ...]  # variables that bind threads to CPUs
    launcher: Literal["open-mpi", "slurm"] | None
    context: RunContext

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"

    @property
    def confidence(self) -> Confidence:
        return "certain" if all(process.is_pool_known for process in self.processes) else "likely"

    @property
    def threads(self) -> int:
        return sum(process.threads for process in self.processes)

    @property
    def is_pinning_at_fault(self) -> bool:
        has_idle_cpus = self.limit.cpus < self.unpinned.cpus or not is_crowded(self.threads, self.limit.cpus)
        return bool(self.pinned) and self.unpinned.cpus > len(self.pinned[0].cpus) and has_idle_cpus

    def threads_each(self, cpus: int) -> int:
        """The size of pool with which the job fits these CPUs."""
        return max(1, cpus // sum(process.teams for process in self.processes))
