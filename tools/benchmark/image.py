"""Time `check --root` on an uncompressed image, beside `tar -x` of its one layer.

The image holds a real Python environment, the loader and libraries that it needs, and filler up to the wanted size.
"""

from __future__ import annotations

import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from tools.benchmark.measure import MKLDOCTOR, side_by_side

_FILLER = os.urandom(64 << 10)  # about the mean size of a file in an image with Python


def write_layer(path: Path, environment: Path, size: int) -> int:
    """Returns the number of entries."""
    python = (environment / "bin/python").resolve()
    modules = [*environment.rglob("*.so*"), *python.parents[1].glob("lib/python*/lib-dynload/*.so")]
    listing = subprocess.run(["ldd", python, *modules], capture_output=True, text=True).stdout
    system = {name for name in re.findall(r"\s(/\S+) \(", listing) if not name.startswith(str(environment))}
    with tarfile.open(path, "w") as layer:
        layer.add(environment)
        layer.dereference = True
        link = environment / "bin/python"
        while link.is_symlink() and (link := link.parent / link.readlink()).is_relative_to(environment):
            pass
        for name in sorted({*system, str(link), "/etc/os-release"}):
            layer.add(name)
        while layer.offset < size:
            number = len(layer.getmembers())
            member = tarfile.TarInfo(f"usr/share/filler/{number // 100}/{number}")
            member.size = len(_FILLER)
            layer.addfile(member, io.BytesIO(_FILLER))
        return len(layer.getmembers())


def write_image(path: Path, layer: Path, environment: Path) -> None:
    """As `docker save` does."""
    documents = {
        "config.json": {"os": "linux", "config": {"Env": [f"PATH={environment}/bin"]}},
        "manifest.json": [{"Config": "config.json", "Layers": ["layer.tar"]}],
    }
    with tarfile.open(path, "w") as image:
        image.add(layer, "layer.tar")
        for name, document in documents.items():
            data, member = json.dumps(document).encode(), tarfile.TarInfo(name)
            member.size = len(data)
            image.addfile(member, io.BytesIO(data))


@click.command(help=__doc__)
@click.argument("environment", type=click.Path(exists=True, path_type=Path), default=sys.prefix)
@click.option("--gigabytes", default=2.0, show_default=True, help="It needs three times as much room in TMPDIR.")
@click.option("--rounds", default=3, show_default=True)
def main(environment: Path, gigabytes: float, rounds: int) -> None:
    environment = environment.absolute()
    with tempfile.TemporaryDirectory() as name:
        layer, image, unpacked = (Path(name, part) for part in ("layer.tar", "image.tar", "unpacked"))
        with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts at its parent's
            entries = writer.submit(write_layer, layer, environment, int(gigabytes * 1e9)).result()
        write_image(image, layer, environment)
        check = [MKLDOCTOR, "check", "--root", str(image)]
        verdict = subprocess.run(check, capture_output=True, text=True).stdout.strip().splitlines()[-1]
        click.echo(f"{image.stat().st_size / 1e9:.2f} GB, {entries:,} entries. {verdict}")
        unpack = ["tar", "-xf", str(layer), f"--one-top-level={unpacked}"]
        commands = {"check --root": check, "tar -x": unpack, "(clearing up)": ["rm", "-rf", str(unpacked)]}
        costs = side_by_side(commands, rounds)
        click.echo(f"check takes {costs['check --root'].seconds / costs['tar -x'].seconds:.2f} of the time of tar -x")


if __name__ == "__main__":
    main()
