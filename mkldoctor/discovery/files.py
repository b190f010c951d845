"""The files of an environment or a folder that may be programs or libraries."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mkldoctor.atlas.layouts import own_sites
from mkldoctor.atlas.products import is_math_library
from mkldoctor.elf.image import MAGIC
from mkldoctor.errors import reason_of
from mkldoctor.finding import Unknown
from mkldoctor.fs.unreadable import is_unreadable
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment, is_path_file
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
    # Behind one of these, site-packages would not even have been found.
    for folder in (f"{environment.prefix}/lib", f"{environment.prefix}/lib/python{environment.version}"):
        if not _can_list(target, folder, listing, named=True):
            break
    own = own_sites(environment.prefix, environment.site_folders)
    for site in environment.site_folders:
        if _can_list(target, site, listing, named=site in own):
            _walk_site(target, site, listing)
    for source in environment.source_folders:  # a checkout: only its packages are importable
        _can_list(target, source, listing, named=False)
        for package in target.fs.glob(source, "*/__init__.py"):
            _walk(target, package.rpartition("/")[0], listing, programs=False)
        listing.files.extend(target.fs.glob(source, "*.so"))
    libraries = target.fs.glob(environment.prefix, "lib/lib*.so*")
    if environment.prefix == "/usr":  # pip puts them here for the distribution's Python
        libraries = target.fs.glob("/usr/local", "lib/lib*.so*")
    listing.files.extend(path for path in libraries if is_library_name(path) and is_math_library(path))
    if environment.kind == "conda":
        from mkldoctor.discovery.conda_programs import conda_programs

        listing.files.extend(conda_programs(target))
    return listing


def folder_files(target: Target, folder: str, *, with_environments: bool = True) -> FileListing:
    listing = FileListing([], [])
    if _can_list(target, folder, listing, named=True):
        _walk(target, folder, listing, programs=True, with_environments=with_environments)
    return listing


def unlistable(target: Target, folder: str) -> Unknown | None:
    """For a folder that is there and cannot be looked into."""
    listing = FileListing([], [])
    _can_list(target, folder, listing, named=True)
    return next(iter(listing.unknown), None)


def refused_so_far(target: Target, folders: Iterable[str], known: Sequence[Unknown] = ()) -> list[Unknown]:
    """What was wanted from these folders and could not be read, unless `known` has it already."""
    covered = tuple(f"{gap.subject}/" for gap in known)
    refusals = target.fs.refusals(folders).items()
    return [Unknown(path, f"cannot be read: {why}") for path, why in refusals if not f"{path}/".startswith(covered)]


def _walk_site(target: Target, site: str, listing: FileListing) -> None:
    for top in (site, *_linked_packages(target, site)):
        _walk(target, top, listing, programs=False)
    listing.unknown.extend(_unreadable_path_files(target, site))


def _linked_packages(target: Target, site: str) -> Iterator[str]:
    """Nix links packages into an environment, and so do users who move the large ones to another disk."""
    fs = target.fs
    for path in sorted(f"{site}/{entry.name}" for entry in fs.entries(site) if entry.is_link):
        is_package = fs.is_dir(path) if path.endswith(".libs") else fs.is_file(f"{path}/__init__.py")
        if is_package and not fs.resolved(path).startswith(f"{fs.resolved(site)}/"):
            yield path


def _unreadable_path_files(target: Target, site: str) -> Iterator[Unknown]:
    """Each may lead to more packages."""
    for name in target.fs.names(site):
        if is_path_file(name) and (reason := target.fs.why_unreadable(f"{site}/{name}")):
            yield Unknown(f"{site}/{name}", f"cannot be read, so the folders that it adds were not checked: {reason}")


def _can_list(target: Target, folder: str, listing: FileListing, *, named: bool) -> bool:
    """Whether the folder can be listed and entered. One that is there and cannot is noted as unknown."""
    try:
        entries = target.fs.entries(folder)
        for entry in [entry for entry in entries if not entry.is_link][:1]:
            target.fs.stat(f"{folder}/{entry.name}")
    except OSError as error:
        if is_unreadable(error):
            listing.unknown.append(Unknown(folder, f"cannot be listed: {reason_of(error)}", named))
        return False
    return True


def _walk(target: Target, top: str, listing: FileListing, *, programs: bool, with_environments: bool = True) -> None:
    def enter(folder: str, name: str) -> bool:
        if not with_environments and is_environment(target.fs, f"{folder}/{name}"):
            return False
        is_test_suite = name == "tests" and not programs
        return not is_test_suite and not _NO_BINARIES.fullmatch(name) and f"{folder}/{name}" not in _KERNEL_FOLDERS

    def note(folder: str, error: OSError) -> None:
        listing.unknown.append(Unknown(folder, f"cannot be listed: {reason_of(error)}"))

    for folder, entries in target.fs.walk(top, enter, note, containing="" if programs else ".so"):
        for name, _, is_link in (entry for entry in entries if not entry.is_dir):
            path = f"{folder}/{name}"
            if is_library_name(name) or (programs and not is_link and _may_be_a_program(target, path)):
                listing.files.append(path)


def _may_be_a_program(target: Target, path: str) -> bool:
    try:
        return bool(target.fs.stat(path).st_mode & 0o111) and target.fs.read(path, 0, len(MAGIC)) == MAGIC
    except OSError as error:
        return is_unreadable(error)
