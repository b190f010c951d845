"""Record what the loader would read in MKL's wheels, so that `preinstall` need not download them."""

from __future__ import annotations

import gzip
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from mkldoctor import atlas
from mkldoctor.elf import read_binary
from mkldoctor.elf.binary import X86_64
from mkldoctor.elf.dynsym import SymbolTable
from mkldoctor.install.temporary_folder import scratch_space
from mkldoctor.target.packages import is_library_name
from mkldoctor.text import version_key
from tools.atlas.sources import SOURCES, download_wheel

DATA = Path(atlas.__file__).parent / "data" / "wheels.json.gz"
OLDEST = (2024,)  # earlier wheels hold the SYCL libraries, whose symbols the atlas leaves out
_FIELDS = (
    "soname",
    "needed",
    "rpath",
    "runpath",
    "binds_now",
    "skips_default_folders",
    "needs_executable_stack",
    "isa_level",
    "os_abi",
)


@click.command(help=__doc__)
@click.option("--cache", type=Path, default=Path.home() / ".cache" / "mkldoctor-atlas", help="Where downloads stay.")
def main(cache: Path) -> None:
    wheels: dict[str, Any] = {}
    for source in SOURCES:
        if (source.registry, source.package) == ("pypi", "mkl") and version_key(source.version) >= OLDEST:
            path = download_wheel(source, cache)
            wheels[hashlib.sha256(path.read_bytes()).hexdigest()] = record_of(path)
            click.echo(path.name)
    DATA.write_bytes(gzip.compress(json.dumps(with_one_list_of_names(wheels)).encode(), mtime=0))
    click.echo(f"{len(wheels)} wheels, {DATA.stat().st_size:,} bytes")


def record_of(path: Path) -> dict[str, Any]:
    with scratch_space() as scratch:
        wheel = scratch.open_wheel(str(path))
        digests, members = wheel.digests(), {}
        for place, member in wheel.members().items():
            if not place.startswith(f"{wheel.info_folder}/"):
                members[place] = {"size": member.size, "digest": digests[place]}
            if is_library_name(place):
                members[place] |= _library(b"".join(member.chunks()))
    identity = {"file_name": path.name, "name": wheel.name, "version": wheel.version}
    return identity | {"requirements": wheel.requirements, "members": members}


def _library(data: bytes) -> dict[str, Any]:
    binary = read_binary(lambda offset, size: data[offset : offset + size], len(data))
    symbols = binary.symbols
    if binary.architecture != X86_64 or binary.is_program or not isinstance(symbols, SymbolTable):
        raise click.ClickException(f"{binary.soname} is no x86-64 library")
    is_lazy = symbols.relocated(symbols.imports)
    return {
        "fields": {field: getattr(binary, field) for field in _FIELDS},
        "symbols": {
            "imports": {os.fsdecode(version): names for version, names in sorted(symbols.imports_by_version.items())},
            "bound_at_load": [name for name in is_lazy if not is_lazy[name]],
            "bound_at_first_call": [name for name in is_lazy if is_lazy[name]],
            "exports": set(map(os.fsencode, symbols.exported_names())),
            "version_needs": {library: sorted(needed) for library, needed in symbols.version_needs.items()},
            "versions": sorted(symbols.versions),
        },
    }


def with_one_list_of_names(wheels: Mapping[str, Any]) -> dict[str, Any]:
    """Of the exports, only those that some library here imports are kept. The atlas has the others."""
    members = (member for wheel in wheels.values() for member in wheel["members"].values())
    tables = [member["symbols"] for member in members if "symbols" in member]
    names = sorted({name for table in tables for imported in table["imports"].values() for name in imported})
    numbers = {name: number for number, name in enumerate(names)}

    def mask(some: Iterable[bytes]) -> str:
        return f"{sum(1 << numbers[name] for name in some if name in numbers):x}"

    for table in tables:
        table["imports"] = {version: mask(imported) for version, imported in table["imports"].items()}
        table["bound_at_load"] = [numbers[name] for name in table["bound_at_load"]]
        table["bound_at_first_call"] = mask(table["bound_at_first_call"])
        table["exports"] = mask(table["exports"])
    return {"names": os.fsdecode(b" ".join(names)), "wheels": wheels}


if __name__ == "__main__":
    main()
