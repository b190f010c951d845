"""The files of an environment or a folder that may be programs or libraries."""

from __future__ import annotations

import re
from typing import NamedTuple

from mkldoctor.atlas.products import is_math_library
from mkldoctor.elf.image import MAGIC
from mkldoctor.errors import reason_of
from mkldoctor.finding import Unknown
from mkldoctor.target import Target
from mkldoctor.target.packages import is_library_name

_NO_BINARIES = re.compile(r"__pycache__|include|node_modules|\.git|\.venv|\.tox|.*\.(dist|egg)-info")
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")


class FileListing(NamedTuple):
    files: list[str]
    unknown: list[Unknown]


def environment_files(target: Target) -> FileListing:
    listing = FileListing([], [])
    if not (environment := target.environment):
        return listing
    for site in environment.site_folders:
        _walk(target, site, listing, programs=False)
    for source in environment.source_folders:  # a checkout: only its packages are importable
        for package in target.fs.glob(source, "*/__init__.py"):
            _walk(target, package.rpartition("/")[0], listing, programs=False)
        listing.files.extend(target.fs.glob(source, "*.so"))
    libraries = target.fs.glob(environment.prefix, "lib/lib*.so*")
    if environment.prefix == "/usr":  # pip puts them here for the distribution's Python
        libraries = target.fs.glob("/usr/local", "lib/lib*.so*")
    listing.files.extend(path for path in libraries if is_library_name(path) and is_math_library(path))
    return listing


def folder_files(target: Target, folder: str) -> FileListing:
    listing = FileListing([], [])
    _walk(target, folder, listing, programs=True)
    return listing


def _walk(target: Target, top: str, listing: FileListing, *, programs: bool) -> None:
    def enter(folder: str, name: str) -> bool:
        is_test_suite = name == "tests" and not programs
        return not is_test_suite and not _NO_BINARIES.fullmatch(name) and f"{folder}/{name}" not in _KERNEL_FOLDERS

    def note(folder: str, error: OSError) -> None:
        listing.unknown.append(
            Unknown(folder, f"cannot be listed: {reason_of(error)}", named=programs and folder == top)
        )

    for folder, entries in target.fs.walk(top, enter, note, containing="" if programs else ".so"):
        for name, _, is_link in (entry for entry in entries if not entry.is_dir):
            path = f"{folder}/{name}"
            if is_library_name(name) or (programs and not is_link and _is_elf_program(target, path)):
                listing.files.append(path)


def _is_elf_program(target: Target, path: str) -> bool:
    try:
        return bool(target.fs.stat(path).st_mode & 0o111) and target.fs.read(path, 0, len(MAGIC)) == MAGIC
    except OSError:
        return False
