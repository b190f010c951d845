"""Large wheels, by SHA-256, with all that the loader would read in them. `tools/atlas/wheels.py` generates the data."""

from __future__ import annotations

import gzip
import json
import os
import pkgutil
from collections.abc import Collection, Mapping, Set
from functools import cache, cached_property
from itertools import compress
from typing import Any, NamedTuple

from mkldoctor.atlas.releases import Release, releases
from mkldoctor.elf import Binary
from mkldoctor.elf.symbols import Symbols


class KnownFile(NamedTuple):
    size: int
    digest: str  # as in the wheel's RECORD
    binary: Binary | None

    def read(self, offset: int, size: int) -> bytes:
        """The atlas has none of its bytes."""
        return b""


class KnownWheel(NamedTuple):
    file_name: str
    name: str
    version: str
    requirements: list[str]
    members: Mapping[str, Mapping[str, Any]]  # by where each is installed, relative to site-packages

    def files(self) -> dict[str, KnownFile]:
        (release,) = (one for one in releases(self.name) if one.version == self.version)
        return {
            place: KnownFile(row["size"], row["digest"], _binary(row, release) if "fields" in row else None)
            for place, row in self.members.items()
        }


@cache
def known_wheels() -> dict[str, KnownWheel]:
    return {digest: KnownWheel(**row) for digest, row in _data()["wheels"].items()}


def _binary(row: Mapping[str, Any], release: Release) -> Binary:
    fields = {**row["fields"], "needed": tuple(row["fields"]["needed"])}
    return Binary(_KnownSymbols(row["symbols"], release, fields["soname"]), is_known_file=True, **fields)


class _KnownSymbols(Symbols):
    """Its sets of names are bit masks over one list, of every name that any of these wheels imports."""

    def __init__(self, row: Mapping[str, Any], release: Release, soname: str) -> None:
        self._row, self._release, self._soname = row, release, soname

    @cached_property
    def imports_by_version(self) -> Mapping[bytes, Set[bytes]]:
        return {os.fsencode(version): set(_names_in(mask)) for version, mask in self._row["imports"].items()}

    @property
    def search_cost(self) -> int:
        return len(_all_names())

    @property
    def version_needs(self) -> Mapping[str, Collection[str]]:
        return dict(self._row["version_needs"])

    @property
    def versions(self) -> Collection[str]:
        return list(self._row["versions"])

    def relocated(self, names: Set[bytes]) -> dict[bytes, bool]:
        at_load = dict.fromkeys((_names()[number] for number in self._row["bound_at_load"]), False)
        at_call = dict.fromkeys(_names_in(self._row["bound_at_first_call"]), True)
        return {name: is_lazy for name, is_lazy in (at_load | at_call).items() if name in names}

    def lacking(self, names: Set[bytes], version: bytes = b"") -> Set[bytes]:
        unlisted = {name for name in names - _all_names() if self._release.exports(os.fsdecode(name), self._soname)}
        return names - self._listed_exports - unlisted

    @cached_property
    def _listed_exports(self) -> set[bytes]:
        return set(_names_in(self._row["exports"]))


def _names_in(mask: str) -> list[bytes]:
    bits = reversed(f"{int(mask, 16):b}")
    return list(compress(_names(), map("1".__eq__, bits)))


@cache
def _names() -> list[bytes]:
    return os.fsencode(_data()["names"]).split()


@cache
def _all_names() -> frozenset[bytes]:
    return frozenset(_names())


@cache
def _data() -> dict[str, Any]:
    data: dict[str, Any] = json.loads(
        gzip.decompress(pkgutil.get_data("mkldoctor.atlas", "data/wheels.json.gz") or b"")
    )
    return data
