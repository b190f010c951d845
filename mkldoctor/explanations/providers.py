"""The files on this machine that are a library, or that export a symbol."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.elf import ElfError
from mkldoctor.errors import InputError
from mkldoctor.target import Target


def providers(library_stems: list[str], symbol: str | None = None) -> list[str]:
    """Files with one of these stems; with `symbol`, those and the frameworks' cores that export it."""
    if not sys.platform.startswith("linux"):
        return []
    target = Target.open()
    found: dict[str, str] = {}
    with suppress(InputError):
        for path in _candidates(target, library_stems, with_cores=symbol is not None):
            with suppress(OSError, ElfError):
                binary = target.binaries.read(path)
                if symbol is None or binary.symbols.defines(symbol):
                    found.setdefault(target.fs.realpath(path), path)
    return list(found.values())


def _candidates(target: Target, library_stems: list[str], with_cores: bool) -> Iterator[str]:
    # OpenBLAS's files carry their version and variant in the stem.
    yield from LibraryFinder(target).in_usual_places(lambda name: re.sub(r"(?<=openblas).*", "", name) in library_stems)
    for site in target.environment.site_folders if with_cores and target.environment else ():
        for module in filter(FRAMEWORKS.__contains__, target.fs.names(site)):
            yield from (path for core in FRAMEWORKS[module].cores for path in target.fs.glob(f"{site}/{module}", core))
