"""`check` and `explain` beside their peers, on an environment with torch, SciPy, scikit-learn and MKL.

The peers are `ldd -r`, auditwheel's lddtree and libtree, each over the ELF files that `check` lists.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from mkldoctor.discovery.files import environment_files
from mkldoctor.target import Target
from tools.benchmark.measure import MKLDOCTOR, side_by_side

PACKAGES = ("torch==2.13.0", "scipy", "scikit-learn", "mkl==2025.3.1", "mkl-service==2.5.2")
LDDTREE = "import sys, pathlib, auditwheel.lddtree as t\nfor path in sys.argv[1:]: t.ldd(pathlib.Path(path))"
SYMBOL = "cblas_gemm_s8u8s32"

environment_option = click.option(
    "--env", "prefix", type=Path, default=Path.home() / ".cache" / "mkldoctor-benchmark", help="Made if absent."
)


def make_if_absent(prefix: Path) -> None:
    if not prefix.exists():
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        subprocess.run([prefix / "bin" / "pip", "install", "-q", *PACKAGES], check=True)


@click.command(help=__doc__)
@environment_option
def main(prefix: Path) -> None:
    make_if_absent(prefix)
    target = Target.open(python=str(prefix))
    libraries = {*environment_files(target).files, *map(str, prefix.glob("lib/*.so*"))}
    files = sorted(path for path in libraries if target.binaries.get(path))
    click.echo(f"{len(files)} ELF files, {sum(map(os.path.getsize, files)) / 1e9:.2f} GB")
    commands = {"mkldoctor check": [MKLDOCTOR, "check"], "mkldoctor explain": [MKLDOCTOR, "explain", SYMBOL]}
    for peer in ("ldd -r", "libtree") if shutil.which("libtree") else ("ldd -r",):
        commands[f"{peer}, on each file"] = ["sh", "-c", f'for file; do {peer} "$file"; done', "sh", *files]
        commands[f"{peer}, all in one call"] = [*peer.split(), *files]
    costs = side_by_side(commands, rounds=7, variables=_activated(prefix))
    costs |= side_by_side({"lddtree": [sys.executable, "-c", LDDTREE, *files]}, rounds=1)
    for name, cost in list(costs.items())[1:]:
        click.echo(f"{name} takes {cost.seconds / costs['mkldoctor check'].seconds:.2f} times as long as check")
    with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
        _empty(Path(scratch, "empty"))
        _tenfold(prefix, Path(scratch, "tenfold"))


def _empty(prefix: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", prefix], check=True)
    commands = {
        "explain, empty environment": [MKLDOCTOR, "explain", SYMBOL],
        "import click": [sys.executable, "-c", "import click"],
    }
    explain, floor = side_by_side(commands, rounds=21, variables=_activated(prefix)).values()
    click.echo(f"explain takes {explain.seconds / floor.seconds:.2f} times as long as importing click")


def _tenfold(prefix: Path, larger: Path) -> None:
    """Real copies of the libraries, since a file with many links is read only once."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", larger], check=True)
    site, larger_site = (next(folder.glob("lib/python*/site-packages")) for folder in (prefix, larger))
    for number in range(10):
        for path in site.rglob("*"):
            copy = larger_site / f"copy{number}" / path.relative_to(site)
            if path.is_dir():
                copy.mkdir(parents=True, exist_ok=True)
            else:
                (shutil.copy if ".so" in path.name else os.link)(path, copy)
    cost, ten = side_by_side(
        {
            f"check, {count} of the packages": [MKLDOCTOR, "check", "--python", str(larger), str(folder)]
            for count, folder in (("one copy", larger_site / "copy0"), ("ten copies", larger_site))
        },
        rounds=3,
    ).values()
    click.echo(
        f"ten times the files: {ten.seconds / cost.seconds:.1f} times the time, {ten.megabytes / cost.megabytes:.1f} "
        "times the memory"
    )


def _activated(prefix: Path) -> dict[str, str]:
    return {**os.environ, "VIRTUAL_ENV": str(prefix)}


if __name__ == "__main__":
    main()
