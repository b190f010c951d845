"""`snapshot` beside `check` on the large environment, the size of its file, and `diff` on 100 and 1,000 such files."""

from __future__ import annotations

import json
import subprocess
import tempfile
from pathlib import Path

import click

from tools.benchmark.check import environment_option, make_if_absent
from tools.benchmark.measure import MKLDOCTOR, side_by_side

COUNTS = (100, 1000)
ODD = ({"OMP_NUM_THREADS": "1"}, {"MKL_DYNAMIC": "FALSE"}, {"KMP_AFFINITY": "compact"})


@click.command(help=__doc__)
@environment_option
def main(prefix: Path) -> None:
    make_if_absent(prefix)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "snapshot.json")
        _taking(prefix, file)
        _comparing(file)


def _taking(prefix: Path, file: Path) -> None:
    commands = {
        "mkldoctor check": [MKLDOCTOR, "check", "--python", str(prefix)],
        "mkldoctor snapshot": [MKLDOCTOR, "snapshot", "--python", str(prefix), "-o", str(file)],
    }
    check, snapshot = side_by_side(commands).values()
    ratio, kilobytes = snapshot.seconds / check.seconds, file.stat().st_size / 1000
    click.echo(f"snapshot takes {ratio:.2f} times as long as check, and writes {kilobytes:.0f} KB")


def _comparing(file: Path) -> None:
    commands = {f"diff, {count} snapshots": [MKLDOCTOR, "diff", str(_cluster(file, count))] for count in COUNTS}
    for command in commands.values():  # a run that gave up early would be quick too
        groups = json.loads(subprocess.check_output([*command, "--format", "json"]))["groups"]
        if len(groups) != 1 + len(ODD):
            raise click.ClickException(f"diff found {len(groups)} groups")
    few, many = side_by_side(commands, rounds=3).values()
    click.echo(f"ten times the snapshots: {many.seconds / few.seconds:.1f} times the time, in {many.megabytes:.0f} MB")


def _cluster(file: Path, count: int) -> Path:
    """A folder of copies, each for a host of its own. Every tenth is odd in one of several ways."""
    folder = file.with_name(f"{count}-nodes")
    folder.mkdir()
    snapshot = json.loads(file.read_text())
    for number in range(count):
        variables = snapshot["variables"] | ({} if number % 10 else ODD[number % len(ODD)])
        own = snapshot | {"host": f"node{number:04}", "variables": variables}
        (folder / f"{own['host']}.json").write_text(json.dumps(own, indent=1))
    return folder


if __name__ == "__main__":
    main()
