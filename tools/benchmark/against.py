"""This mkldoctor beside another installation of it, such as the last release.

It times `check` on the large environment, with its files in the page cache and dropped from it, and counts the system
calls. Then it times `explain` on a million verbose lines. Needs strace.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import click

from tools.benchmark import verbose_log
from tools.benchmark.check import environment_option, make_if_absent
from tools.benchmark.measure import MKLDOCTOR, Cost, side_by_side


@click.command(help=__doc__)
@environment_option
@click.argument("other")
def main(prefix: Path, other: str) -> None:
    make_if_absent(prefix)

    def both(label: str, *arguments: str | Path) -> dict[str, list[str]]:
        programs = {"this": MKLDOCTOR, "other": other}
        return {f"{label}, {name}": [program, *map(str, arguments)] for name, program in programs.items()}

    check = ("check", "--python", prefix)
    _compare(side_by_side(both("check", *check), rounds=21))
    _compare(side_by_side(both("check, cold", *check), rounds=7, before=partial(_drop_from_cache, prefix)))
    for name, command in both("system calls of check", *check).items():
        click.echo(f"{name:44} {_system_calls(command):8,}")
    with tempfile.NamedTemporaryFile("w", suffix=".log") as log:
        log.writelines(map(verbose_log.line, range(1_000_000)))
        log.flush()
        _compare(side_by_side(both("explain, a million lines", "explain", log.name), rounds=3))


def _compare(costs: Mapping[str, Cost]) -> None:
    this, other = costs.values()
    click.echo(f"  this takes {this.seconds / other.seconds:.2f} of the other's time")


def _drop_from_cache(prefix: Path) -> None:
    """Their contents only: the kernel keeps what it knows of folders."""
    for folder, _, names in os.walk(prefix):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink():
                with path.open("rb", buffering=0) as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _system_calls(command: Sequence[str]) -> int:
    with tempfile.NamedTemporaryFile("r") as summary:
        strace = ["strace", "--follow-forks", "--summary-only", "--summary-columns=calls,name", "-o", summary.name]
        subprocess.run([*strace, *command], capture_output=True, check=False)
        return int(summary.read().splitlines()[-1].split()[0])


if __name__ == "__main__":
    main()
