"""Time whole commands side by side."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import click

MKLDOCTOR = str(Path(sys.executable).with_name("mkldoctor"))


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float  # peak resident memory


def cost(command: Sequence[str], variables: Mapping[str, str] | None = None) -> Cost:
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, stderr=quiet) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = status
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def side_by_side(
    commands: Mapping[str, Sequence[str]],
    rounds: int = 7,
    variables: Mapping[str, str] | None = None,
    before: Callable[[], None] = lambda: None,
) -> dict[str, Cost]:
    """Print and return each command's median cost. They take turns, after a round that warms the caches."""

    def prepared_cost(command: Sequence[str]) -> Cost:
        before()
        return cost(command, variables)

    runs = [{name: prepared_cost(command) for name, command in commands.items()} for _ in range(rounds + 1)][1:]
    medians = {name: Cost(*map(statistics.median, zip(*(run[name] for run in runs), strict=True))) for name in commands}
    for name, median in medians.items():
        click.echo(f"{name:44} {median.seconds:8.3f} s {median.cpu_seconds:8.3f} CPU s {median.megabytes:6.0f} MB")
    return medians
