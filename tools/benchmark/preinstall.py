"""`preinstall` against `auditwheel show` on one wheel: `python -m tools.benchmark.preinstall WHEEL`."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

import click

from tools.benchmark.measure import MKLDOCTOR, side_by_side


@click.command(help=__doc__)
@click.argument("wheel", type=click.Path(exists=True, dir_okay=False))
@click.option("--rounds", default=3, show_default=True)
def main(wheel: str, rounds: int) -> None:
    auditwheel = Path(sys.executable).with_name("auditwheel")
    if not auditwheel.exists():
        raise click.ClickException("auditwheel is not installed beside this Python")
    with tempfile.TemporaryDirectory() as scratch:
        empty, ready = _environments(wheel, scratch)
        commands = {
            "auditwheel show": [str(auditwheel), "show", wheel],
            "preinstall, its requirements installed": [MKLDOCTOR, "preinstall", "--python", ready, wheel],
            "preinstall, pip fetching its requirements": [MKLDOCTOR, "preinstall", "--python", empty, wheel],
        }
        for command in list(commands.values())[1:]:  # a quick failure would look like speed
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        (_, theirs), *ours = side_by_side(commands, rounds).items()
    for name, cost in ours:
        click.echo(f"{name}: {theirs.seconds / cost.seconds:.1f} times as fast")


def _environments(wheel: str, scratch: str) -> tuple[str, str]:
    """An empty one, and one with all that the wheel requires."""
    empty, ready = f"{scratch}/empty", f"{scratch}/ready"
    for prefix in (empty, ready):
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
    pip = [f"{ready}/bin/python", "-m", "pip", "--quiet"]
    subprocess.run([*pip, "install", "--no-compile", wheel], check=True)
    subprocess.run([*pip, "uninstall", "--yes", Path(wheel).name.partition("-")[0]], check=True)
    return empty, ready


if __name__ == "__main__":
    main()
