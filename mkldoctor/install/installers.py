"""Find a pip and a uv that are not the target's own code."""

from __future__ import annotations

import glob
import os
import re
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mkldoctor.discovery.installers import find_program
from mkldoctor.target import Target
from mkldoctor.text import version_key

OLDEST_PIP = (22, 2)  # the first with --dry-run and --report


class Pip(NamedTuple):
    path: str  # its package's folder, or its wheel
    version: tuple[int, ...]


def find_pip() -> Pip | None:
    """The pip of the Python that runs mkldoctor: the installed one, or else that which `ensurepip` would install."""
    return next((pip for pip in _own_pips() if pip.version >= OLDEST_PIP), None)


def find_tool(name: str, top: str) -> str | None:
    """On PATH, or where its own installer puts it; but not under `top`, the target's folder."""
    found = (shutil.which(name, path=search_path(top)), find_program(Target.open(), name))
    return next((path for path in found if path and os.path.isabs(path) and not _is_the_targets(path, top)), None)


def search_path(top: str) -> str:
    """PATH without the target's folders. Installers start `keyring`, `git`, `rustc` and `uname` by name."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return os.pathsep.join(folder for folder in folders if not _is_the_targets(folder, top))


def _is_the_targets(path: str, top: str) -> bool:
    top = os.path.realpath(top)
    is_shared = top in (os.path.realpath(sys.prefix), "/usr", "/usr/local", "/")  # with mkldoctor, or with everyone
    return not is_shared and Path(os.path.realpath(path)).is_relative_to(top)


def _own_pips() -> Iterator[Pip]:
    """Not by `sys.path`, to which PYTHONPATH and the working folder can add the target's packages."""
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    yield from _installed([*user, *site.getsitepackages()])
    for folder in (sysconfig.get_config_var("WHEEL_PKG_DIR"), f"{sysconfig.get_path('stdlib')}/ensurepip/_bundled"):
        for wheel in glob.glob(f"{glob.escape(folder)}/pip-*.whl") if folder else ():
            yield Pip(wheel, version_key(os.path.basename(wheel).split("-")[1]))
    yield from _installed(site.getsitepackages([sys.base_prefix]))


def _installed(sites: list[str]) -> Iterator[Pip]:
    for folder in sites:
        try:
            source = Path(folder, "pip/__init__.py").read_bytes()
        except OSError:
            continue
        if stated := re.search(rb'__version__ = "([\d.]+)', source):
            yield Pip(f"{folder}/pip", version_key(stated[1].decode()))
