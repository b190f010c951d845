"""Of the names that Python code tries for one library, choose the one to model."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import releases_with_file
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.formats.ld_cache import cache_entries
from mkldoctor.load.roots import Opening
from mkldoctor.loader import Loaded, NotFound, Process
from mkldoctor.target import Target

_ANY_SUFFIX = "*"


def by_find_library(name: str) -> str:
    """`find_library("blas")` takes `libblas.so`, or `libblas.so.N` from the loader's cache alone."""
    return f"lib{name}.so{_ANY_SUFFIX}"


def plain(name: str) -> str:
    return name.removesuffix(_ANY_SUFFIX)


def any_of(refused: Sequence[Opening]) -> Opening:
    """One opening for attempts of which one had to succeed."""
    return refused[-1]._replace(path=plain(refused[-1].path), names=tuple(opening.path for opening in refused))


def located(names: Sequence[str], process: Process, caller: Loaded | None) -> str | None:
    """The first for which the loader finds a file."""
    for name in names:
        cached = _in_cache(plain(name), process.target) if name != plain(name) else []
        for spelling in (*cached, plain(name)):
            if not isinstance(process.locate(spelling, caller or process.program), NotFound):
                return spelling
    return None


def _in_cache(start: str, target: Target) -> list[str]:
    try:
        return [name for name in cache_entries(target.fs.read_bytes("/etc/ld.so.cache")) if name.startswith(start)]
    except OSError:
        return []


def likeliest(names: Sequence[str], target: Target) -> str:
    """Where none is found: one that is or was installed, else that of the newest release, else the first."""
    spellings = list(dict.fromkeys(map(plain, names)))
    finder = LibraryFinder(target)
    installed = [
        path.rpartition("/")[2] for key in dict.fromkeys(map(stem, spellings)) for path in finder.installed(key)
    ]
    here = [name for name in spellings if name in installed or target.packages.lost(name)]
    released = sorted(filter(releases_with_file, spellings), reverse=True)
    return (here or released or spellings)[0]
