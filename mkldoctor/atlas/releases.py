"""The sampled releases, and which of them export a symbol. `tools/atlas` generates the data."""

from __future__ import annotations

import json
import pkgutil
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, NamedTuple

from mkldoctor.atlas.products import PRODUCTS, stem


class ReleaseFile(NamedTuple):
    needed: list[str]
    runpath: str | None
    versions: list[str]


class Release(NamedTuple):
    product: str
    version: str
    position: int  # among the product's releases, oldest first
    pins: Mapping[str, list[str]]  # "pypi" or "conda" -> package, version
    sampled_from: str
    files: Mapping[str, ReleaseFile]  # by soname

    def __str__(self) -> str:
        return PRODUCTS[self.product].titled(self.version)

    def exports(self, symbol: str, library: str | None = None) -> bool:
        """Whether the release has the symbol: anywhere, or in one of its libraries."""
        return any(
            product == self.product and mask >> self.position & 1 and (library is None or name == stem(library))
            for product, name, mask in _homes(symbol)
        )


@cache
def releases(product: str) -> tuple[Release, ...]:
    """Oldest first."""
    rows = _index()["releases"].get(product, [])
    return tuple(
        Release(product, row["version"], position, row["pins"], row["from"], _files(row))
        for position, row in enumerate(rows)
    )


def sampled_products() -> list[str]:
    return list(_index()["releases"])


def releases_with_file(soname: str) -> list[Release]:
    return [release for product in sampled_products() for release in releases(product) if soname in release.files]


def releases_with_symbol(symbol: str, product: str | None = None) -> list[Release]:
    products = dict.fromkeys(home for home, _, _ in _homes(symbol) if product in (None, home))
    return [release for home in products for release in releases(home) if release.exports(symbol)]


def libraries_with_symbol(symbol: str) -> dict[str, list[str]]:
    """For each product that ever exported it, the libraries (as stems) that did."""
    found: dict[str, list[str]] = {}
    for product, library, _ in _homes(symbol):
        found.setdefault(product, []).append(library)
    return found


def symbols_near(symbol: str) -> Iterator[str]:
    """The names that sort close to this one."""
    block = _block_of(symbol)
    for number in range(max(block - 1, 0), min(block + 2, len(_index()["blocks"]))):
        yield from _block(number)


def _files(row: Mapping[str, Any]) -> dict[str, ReleaseFile]:
    return {soname: ReleaseFile(*_index()["file_kinds"][kind]) for soname, kind in row["files"].items()}


def _homes(symbol: str) -> list[tuple[str, str, int]]:
    """Product, library and a bit for each release that has the symbol there."""
    home = _block(_block_of(symbol)).get(symbol)
    return [] if home is None else _home_lists(int(home))


@cache
def _home_lists(number: int) -> list[tuple[str, str, int]]:
    libraries = _index()["libraries"]
    entries = (entry.split(":") for entry in _index()["homes"][number].split())
    return [(libraries[int(at)][0], libraries[int(at)][1], int(mask, 16)) for at, mask in entries]


def _block_of(symbol: str) -> int:
    return max(bisect_right(_index()["blocks"], symbol, key=lambda block: block[0]) - 1, 0)


@lru_cache(maxsize=256)
def _block(number: int) -> dict[str, str]:
    _, start, end = _index()["blocks"][number]
    words = zlib.decompress(_data("symbols.txt.gz")[start:end], wbits=31).decode().split()
    return dict(zip(words[::2], words[1::2], strict=True))


@cache
def _index() -> dict[str, Any]:
    index: dict[str, Any] = json.loads(_data("releases.json"))
    return index


@cache
def _data(name: str) -> bytes:
    return pkgutil.get_data("mkldoctor.atlas", f"data/{name}") or b""
