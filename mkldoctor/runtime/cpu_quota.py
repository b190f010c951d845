"""How many CPUs a process may keep busy."""

from __future__ import annotations

import math
from collections.abc import Iterator

from mkldoctor.fs import FileSystem
from mkldoctor.runtime.run_context import CpuLimit

_TOP = "/sys/fs/cgroup"


def cpu_limit(fs: FileSystem, usable_cpus: int) -> CpuLimit:
    """The tightest of the CPUs it may run on and the quotas of its control groups."""
    return min(
        [CpuLimit(usable_cpus, "the CPUs that the process may run on"), *_quotas(fs)], key=lambda limit: limit.cpus
    )


def _quotas(fs: FileSystem) -> Iterator[CpuLimit]:
    for line in fs.text("/proc/self/cgroup").splitlines():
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
