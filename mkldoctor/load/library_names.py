"""Of the names that Python code tries for one library, choose the one to model."""

from __future__ import annotations

import re
from collections.abc import Sequence

from mkldoctor.atlas.products import product_of, stem
from mkldoctor.atlas.releases import releases, releases_with_file
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.load.roots import Opening
from mkldoctor.loader.outcomes import Loaded, NotFound
from mkldoctor.loader.process import Process
from mkldoctor.target import Target

_ANY_SUFFIX = "*"


def by_find_library(name: str) -> str:
    """`find_library("blas")` takes `libblas.so`, or `libblas.so.N` from the loader's cache alone."""
    return f"lib{name}.so{_ANY_SUFFIX}"


def plain(name: str) -> str:
    return name.removesuffix(_ANY_SUFFIX)


def any_of(refused: Sequence[Opening]) -> Opening:
    """One opening for attempts of which one had to succeed."""
    last = next((one for one in reversed(refused) if stem(plain(one.path)) == library_of(one)), refused[-1])
    return last._replace(path=plain(last.path), names=tuple(opening.path for opening in refused))


def library_of(opening: Opening) -> str:
    """The same for all spellings, down to Windows's `find_library("mkl_rt.1")`."""
    return re.sub(r"(\.\d+)+$", "", stem(plain(opening.path)))


def by_library(openings: Sequence[Opening]) -> list[list[Opening]]:
    """The spellings of each library, with the library that was tried last at the end."""
    libraries = reversed(dict.fromkeys(map(library_of, reversed(openings))))
    return [[opening for opening in openings if library_of(opening) == library] for library in libraries]


def in_environment(names: Sequence[str], target: Target) -> str | None:
    """The path of the first that the environment's `lib` holds."""
    folders = [f"{target.environment.prefix}/lib"] if target.environment else []
    bare = [name for name in names if "/" not in name]  # a path is opened as it stands
    paths = (path for at in folders for name in bare for path in target.fs.glob(at, name))
    return next(filter(target.fs.is_file, paths), None)


def located(names: Sequence[str], process: Process, caller: Loaded | None) -> str | None:
    """The first for which the loader finds a file."""
    for name in names:
        start = plain(name)
        cached = [known for known in process.search.cache if known.startswith(start)] if name != start else []
        for spelling in (*cached, start):
            if not isinstance(process.locate(spelling, caller or process.program), NotFound):
                return spelling
    return None


def likeliest(names: Sequence[str], target: Target) -> str:
    """Where none is found: one that is or was installed, else that of the newest release, else the first."""
    spellings = list(dict.fromkeys(map(plain, names)))
    finder = LibraryFinder(target)
    installed = [
        path.rpartition("/")[2] for key in dict.fromkeys(map(stem, spellings)) for path in finder.installed(key)
    ]
    here = [name for name in spellings if name in installed or target.packages.lost(name)]
    released = sorted(filter(releases_with_file, spellings), reverse=True)
    any_generation = [] if installed else [_newest(plain(name)) for name in names if name != plain(name)]
    return (here or list(filter(None, any_generation)) or released or spellings)[0]


def _newest(name: str) -> str | None:
    """What the newest release calls this library."""
    product = product_of(name)
    for release in reversed(releases(product.key)) if product and releases_with_file(name) else ():
        if files := [file for file in release.files if stem(file) == stem(name)]:
            return min(files, key=len)
    return None
