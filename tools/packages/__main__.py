"""Write which package holds each wanted file. Needs apt, micromamba and pip.

With no source named, reads Debian's releases from this machine's mirror, conda-forge and PyPI. What the output has
from other sources is kept.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from mkldoctor import atlas
from mkldoctor.atlas.packages import Holder
from tools.packages import wanted
from tools.packages.apt_archive import AptArchive
from tools.packages.apt_holders import AptHolders
from tools.packages.commands import output_of
from tools.packages.python_holders import conda_table, pypi_table

DATA = Path(atlas.__file__).parent / "data" / "packages.json"
DEBIAN = {"bullseye": "debian 11", "bookworm": "debian 12", "trixie": "debian 13"}


@click.command(help=__doc__)
@click.option(
    "--apt", type=(str, str), multiple=True, metavar="RELEASE LINE", help="'ubuntu 24.04' 'deb URI noble main'."
)
@click.option("--conda", metavar="CHANNEL", help="conda-forge, or a mirror of it.")
@click.option("--pypi", is_flag=True, help="The index that pip is set to use.")
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-packages", help="Where indexes stay.")
@click.option("--output", type=Path, default=DATA, help="The file to update.")
def main(apt: Sequence[tuple[str, str]], conda: str | None, pypi: bool, cache: Path, output: Path) -> None:
    if not (apt or conda or pypi):
        apt, conda, pypi = _debian_sources(), "conda-forge", True
    for release, line in apt:
        archive = AptArchive(line, cache / release.replace(" ", "-"))
        archive.update()
        known = [row["package"] for source in _read(output).get("apt", {}).values() for row in source.values()]
        _record(output, "apt", release, AptHolders(archive).table(known))
    if conda:
        _record(output, "conda", "conda-forge", conda_table(conda, wanted.CONDA_PACKAGES))
    if pypi:
        _record(output, "pypi", "pypi", pypi_table(wanted.PYPI_PACKAGES))


def _debian_sources() -> list[tuple[str, str]]:
    listing = output_of("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    mirror = next((uri for suite, uri in map(str.split, listing.splitlines()) if suite in DEBIAN), None)
    if not mirror:
        raise click.ClickException("this machine's apt has no Debian source: name one with --apt")
    return [(release, f"deb {mirror} {suite} main contrib non-free") for suite, release in DEBIAN.items()]


def _read(output: Path) -> dict[str, Any]:
    return json.loads(output.read_text()) if output.exists() else {}


def _record(output: Path, registry: str, source: str, table: Mapping[str, Holder]) -> None:
    data = _read(output)
    files = {file: {key: value for key, value in holder._asdict().items() if value} for file, holder in table.items()}
    data.setdefault(registry, {})[source] = files
    output.write_text(json.dumps(data, sort_keys=True).replace("}, ", "},\n") + "\n")  # a line for each file
    click.echo(f"{source}: {len(files)} files")


if __name__ == "__main__":
    main()
