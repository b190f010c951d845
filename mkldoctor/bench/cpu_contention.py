"""How much of the machine other programs took while a race ran."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class CpuUsage(NamedTuple):
    at: float
    unclaimed: float  # CPU seconds so far that were idle, or spent by us and our children

    def cpus_taken_since(self, earlier: CpuUsage) -> float:
        return max(0.0, usable_cpus() - (self.unclaimed - earlier.unclaimed) / (self.at - earlier.at))


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0))


def cpu_usage(children: Iterable[int]) -> CpuUsage:
    ours = {f"cpu{number}" for number in os.sched_getaffinity(0)}
    rows = (line.split() for line in _text("/proc/stat").splitlines())
    ticks = sum(int(row[4]) + int(row[5]) for row in rows if row and row[0] in ours)  # idle and iowait
    for pid in children:
        ticks += sum(map(int, _text(f"/proc/{pid}/stat").rpartition(")")[2].split()[11:13]))  # utime and stime
    return CpuUsage(time.monotonic(), ticks / os.sysconf("SC_CLK_TCK") + sum(os.times()[:4]))


def _text(path: str) -> str:
    with suppress(OSError):
        return Path(path).read_text(errors="replace")
    return ""
