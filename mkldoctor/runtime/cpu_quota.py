"""How many CPUs a process may keep busy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping

from mkldoctor.atlas.thread_pools import thread_count
from mkldoctor.fs import FileSystem
from mkldoctor.runtime.run_context import CpuLimit

_TOP = "/sys/fs/cgroup"
# Each with the variable that marks a job of its, and the one that holds the job's CPUs: on this node, or else in all.
_SCHEDULERS = (
    ("Slurm", "SLURM_JOB_ID", "SLURM_CPUS_ON_NODE"),
    ("Torque", "PBS_JOBID", "PBS_NUM_PPN"),
    ("Grid Engine", "JOB_ID", "NSLOTS"),
    ("LSF", "LSB_JOBID", "LSB_DJOB_NUMPROC"),
)


def cpu_limit(usable_cpus: int, allowed: Iterable[CpuLimit]) -> CpuLimit:
    """The tightest of the CPUs that it may run on and its `allowances`."""
    return min([CpuLimit(usable_cpus, "the CPUs that the process may run on"), *allowed], key=lambda limit: limit.cpus)


def allowances(fs: FileSystem, variables: Mapping[str, str], pid: int | None = None) -> tuple[CpuLimit, ...]:
    """The quotas of a process's control groups, and what a batch scheduler gave its job."""
    return (*_quotas(fs, pid), *_allocations(variables))


def _allocations(variables: Mapping[str, str]) -> Iterator[CpuLimit]:
    for scheduler, job, name in _SCHEDULERS:
        if job in variables and (cpus := thread_count(variables.get(name, ""))):
            yield CpuLimit(cpus, f"{scheduler}'s allocation, {name}={cpus}")


def _quotas(fs: FileSystem, pid: int | None) -> Iterator[CpuLimit]:
    for line in fs.text(f"/proc/{pid or 'self'}/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        for mount in _mounts(controllers):
            steps = [mount, *filter(None, group.split("/"))]
            for depth in range(len(steps), 0, -1):  # a container sees its own group at the top
                folder = "/".join(steps[:depth])
                numbers = " ".join(fs.text(f"{folder}/{name}") for name in names).split()
                if len(numbers) == 2 and all(number.isdecimal() and int(number) for number in numbers):
                    yield CpuLimit(math.ceil(int(numbers[0]) / int(numbers[1])), f"the quota in {folder}/{names[0]}")


def _mounts(controllers: str) -> list[str]:
    """Under cgroup v1 the kernel may say `cpuacct,cpu` of a folder named `cpu,cpuacct`, or just `cpu`."""
    if not controllers:
        return [_TOP]
    names = (controllers, ",".join(sorted(controllers.split(","))), "cpu")
    return [f"{_TOP}/{name}" for name in dict.fromkeys(names)]
