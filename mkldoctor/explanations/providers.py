"""The math libraries in the usual places, found without scanning the environment."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.atlas.products import stem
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
    fs, finder = target.fs, LibraryFinder(target)
    yield from (path for name in library_stems for path in finder.installed(name))
    folders = [entry for entry in target.variables.get("LD_LIBRARY_PATH", "").split(":") if entry.startswith("/")]
    for site in target.environment.site_folders if target.environment else ():
        names = fs.names(site)
        folders += [f"{site}/{name}" for name in names if name.endswith(".libs")]
        for framework in (FRAMEWORKS[name] for name in names if name in FRAMEWORKS):
            home = f"{site}/{framework.module}"
            folders += [home, f"{home}/lib", f"{home}/libs"]
            yield from (path for core in framework.cores if with_cores for path in fs.glob(home, core))
    for folder in folders:
        libraries = (name for name in fs.names(folder) if name.startswith("lib") and ".so" in name)
        yield from (
            f"{folder}/{name}" for name in libraries if re.sub(r"(?<=openblas).*", "", stem(name)) in library_stems
        )
