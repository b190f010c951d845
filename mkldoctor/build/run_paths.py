"""Libraries that the linker finds and the loader will not."""

from __future__ import annotations

import posixpath
from collections.abc import Container, Iterator
from functools import lru_cache
from itertools import islice

from mkldoctor.atlas import layouts
from mkldoctor.build.model import Link
from mkldoctor.build.mpi_wrappers import mpi_folder
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.fs import FileSystem
from mkldoctor.load.scan import Scan
from mkldoctor.loader.cache import read_cache
from mkldoctor.loader.outcomes import NotFound


def unreachable(scan: Scan, link: Link) -> Iterator[str]:
    """By the loader model's scan of the program that the link made."""
    names = [failure.name for run in scan.runs for failure in run.failures if isinstance(failure, NotFound)]
    linked = [posixpath.dirname(library.path) for library in link.inputs if library.path and library.family]
    beside = LibraryFinder(scan.target).runtime_folders(linked)
    folders = dict.fromkeys(filter(None, [*linked, *beside, mpi_folder(scan.target, link.line)]))
    for name in names:
        yield from islice(filter(scan.target.fs.is_file, (f"{folder}/{name}" for folder in folders)), 1)


def unreachable_once_linked(toolchain: Toolchain, link: Link) -> list[str]:
    """By the line alone."""
    line, target = link.line, toolchain.target
    if link.is_shared or not toolchain.is_the_systems(line) or any("ORIGIN" in folder for folder in line.run_folders):
        return []
    searched = {*map(target.fs.resolved, (*line.run_folders, *toolchain.listed_in("LD_LIBRARY_PATH", "LD_RUN_PATH")))}
    shared = [item.path for item in link.of_family("mkl", "onednn", "blas") if item.path and not item.is_archive]
    folders = {path: target.fs.resolved(posixpath.dirname(path)) for path in shared}
    off_path = [path for path, at in folders.items() if at not in searched and not layouts.is_system_folder(at)]
    return [path for path in off_path if _is_not_found(toolchain, path, searched)]


def _is_not_found(toolchain: Toolchain, path: str, searched: set[str]) -> bool:
    """Another copy of that name may be."""
    fs, binary = toolchain.target.fs, toolchain.target.binaries.get(path)
    if not (binary and binary.soname) or any(fs.is_file(f"{folder}/{binary.soname}") for folder in searched):
        return False
    return binary.soname not in _in_the_loaders_cache(fs)


@lru_cache(maxsize=1)
def _in_the_loaders_cache(fs: FileSystem) -> Container[str]:
    return read_cache(fs)
