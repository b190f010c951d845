"""The default environment of pixi.lock."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from mkldoctor.errors import InputError
from mkldoctor.install.conda.archives import CondaArchive, own_subdir
from mkldoctor.install.locks.locked import LockedPackage, LockedWheel
from mkldoctor.install.project_files import read_yaml, require_version
from mkldoctor.text import listed


class PixiEnvironment(NamedTuple):
    conda: list[CondaArchive]
    pypi: list[LockedPackage]
    sources: list[str]  # conda packages that pixi would build


def read_pixi_lock(path: str) -> PixiEnvironment:
    lock = read_yaml(path)
    require_version(path, lock.get("version"), ["4", "5", "6", "7"])
    # Before format 6, an entry has its address under `url` or `path`.
    details = {
        next(filter(None, map(entry.get, ("conda", "pypi", "url", "path"))), None): entry
        for entry in lock.get("packages") or ()
    }
    environment = PixiEnvironment([], [], [])
    for entry in _for_this_platform(lock, path):
        if "pypi" in entry:
            environment.pypi.append(_from_pypi(entry["pypi"], details[entry["pypi"]], os.path.dirname(path)))
        elif (place := entry.get("conda", "")).endswith((".conda", ".tar.bz2")):
            environment.conda.append(CondaArchive.at(place, details[place].get("sha256", ""), os.path.dirname(path)))
        else:
            environment.sources.append(str(next(iter(entry.values()))))
    return environment


def _for_this_platform(lock: Mapping[str, Any], path: str) -> list[Mapping[str, str]]:
    """From format 7, a platform may have a name of its own."""
    subdirs = {platform["name"]: platform.get("subdir") for platform in lock.get("platforms") or ()}
    by_platform: dict[str, list[Mapping[str, str]]] = lock["environments"]["default"]["packages"]
    for name, entries in by_platform.items():
        if (subdirs.get(name) or name) == own_subdir():
            return entries
    raise InputError(
        path,
        f"its default environment has nothing for {own_subdir()}; it has {listed(list(by_platform)) or 'no packages'}",
    )


def _from_pypi(place: str, details: Mapping[str, str], folder: str) -> LockedPackage:
    name, version = details["name"], details.get("version", "")
    digest = f"sha256:{details['sha256']}" if "sha256" in details else ""
    wheel = LockedWheel.at(place.removeprefix("direct+"), digest, folder)
    if wheel.tags:
        return LockedPackage(name, version, [wheel])
    return LockedPackage(name, version, (), name if "://" in place else os.path.normpath(os.path.join(folder, place)))
