"""Download every sampled package and write mkldoctor/atlas/data. Needs pip, micromamba and about 8 GB."""

from __future__ import annotations

import gzip
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from mkldoctor import atlas
from mkldoctor.text import version_key
from tools.atlas.sampling import PackageSample, sample
from tools.atlas.sources import SOURCES, unpacked

DATA = Path(atlas.__file__).parent / "data"
SYMBOLS_PER_BLOCK = 1500  # each block is a gzip member of its own, so a lookup inflates only one


@click.command(help=__doc__)
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-atlas", help="Where downloads stay.")
def main(cache: Path) -> None:
    by_product: dict[str, dict[str, PackageSample]] = defaultdict(dict)
    for source in SOURCES:
        with unpacked(source, cache) as folder:
            samples = sample(source, folder)
        click.echo(f"{source.package} {source.version}: {', '.join(f'{s.product} {s.version}' for s in samples)}")
        for new in samples:
            kept = by_product[new.product].setdefault(new.version, new)
            kept.files |= new.files
            kept.exports |= new.exports
            kept.pins = new.pins | kept.pins
    write({key: sorted(found.values(), key=lambda s: version_key(s.version)) for key, found in by_product.items()})


def write(releases: dict[str, list[PackageSample]]) -> None:
    libraries: dict[tuple[str, str], int] = {}
    masks: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for product, samples in releases.items():
        for position, release in enumerate(samples):
            for library, symbols in sorted(release.exports.items()):
                number = libraries.setdefault((product, library), len(libraries))
                for symbol in symbols:
                    masks[symbol][number] |= 1 << position
    homes: dict[str, int] = {}
    lines = []
    for symbol in sorted(masks):
        home = " ".join(f"{number}:{mask:x}" for number, mask in sorted(masks[symbol].items()))
        lines.append(f"{symbol} {homes.setdefault(home, len(homes))}\n")
    packed, blocks = b"", []
    for first in range(0, len(lines), SYMBOLS_PER_BLOCK):
        start = len(packed)
        packed += gzip.compress("".join(lines[first : first + SYMBOLS_PER_BLOCK]).encode(), mtime=0)
        blocks.append([lines[first].split()[0], start, len(packed)])
    (DATA / "symbols.txt.gz").write_bytes(packed)
    index = {**_release_rows(releases), "libraries": list(libraries), "homes": list(homes), "blocks": blocks}
    (DATA / "releases.json").write_text(
        json.dumps(index, separators=(",", ":")).replace('{"version"', '\n{"version"') + "\n"
    )
    click.echo(f"{len(lines):,} symbols of {sum(map(len, releases.values()))} releases, {len(packed):,} bytes")


def _release_rows(releases: dict[str, list[PackageSample]]) -> dict[str, Any]:
    kinds: dict[str, int] = {}

    def row(release: PackageSample) -> dict[str, Any]:
        files = {name: kinds.setdefault(json.dumps(kind), len(kinds)) for name, kind in sorted(release.files.items())}
        return {"version": release.version, "from": release.sampled_from, "pins": release.pins, "files": files}

    rows = {product: list(map(row, samples)) for product, samples in releases.items()}
    return {"releases": rows, "file_kinds": list(map(json.loads, kinds))}


if __name__ == "__main__":
    main()
