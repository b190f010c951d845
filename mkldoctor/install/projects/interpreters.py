"""The Python that a project's virtualenv would be made from, and that virtualenv. No interpreter is run."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mkldoctor.errors import InputError
from mkldoctor.formats.bounds import Bound
from mkldoctor.fs import Overlay
from mkldoctor.fs.overlay import Symlink
from mkldoctor.install.destination import Destination
from mkldoctor.install.overlay import seen_through
from mkldoctor.target import Target
from mkldoctor.text import version_key


def choose_python(host: Target, lock: str, requires_python: str, existing: str | None) -> Destination:
    """The one named, or else the first that suits the lock and `.python-version`."""
    required = Bound("python", requires_python.replace(" ", ""))
    if host.python:
        if not required.allows((named := Destination(host)).full_version):
            raise InputError(lock, f"it needs Python {requires_python}, and {host.python} is {named.full_version}")
        return named
    pinned = re.search(r"^[a-z@-]*(\d+\.\d+)", host.fs.text(f"{posixpath.dirname(lock)}/.python-version"), re.M)
    for path in _candidates(host, existing):
        with suppress(InputError):
            found = Destination(replace(host, python=path))
            if required.allows(found.full_version) and (not pinned or found.environment.version == pinned[1]):
                return found
    wanted = pinned[1] if pinned else requires_python
    raise InputError(lock, f"it needs Python {wanted}, and none was found; install one, or name it with --python")


def virtualenv(target: Target, prefix: str, python: Destination) -> Destination:
    real = python.target.fs.realpath(python.environment.python or "")
    files: dict[str, bytes | Symlink] = {
        f"{prefix}/pyvenv.cfg": f"home = {posixpath.dirname(real)}\nversion = {python.full_version}\n".encode(
            errors="replace"
        ),
        f"{prefix}/bin/python": Symlink(real),
    }
    return Destination(seen_through(target, Overlay(target.fs, files)))


def _candidates(host: Target, existing: str | None) -> Iterator[str]:
    """In uv's order: the project's environment, uv's own Pythons, then PATH."""
    if existing:
        yield existing
    data = host.variables.get("XDG_DATA_HOME") or f"{host.variables.get('HOME', '/root')}/.local/share"
    managed = host.fs.glob(host.variables.get("UV_PYTHON_INSTALL_DIR") or f"{data}/uv/python", "cpython-*/bin/python3")
    yield from sorted(managed, key=version_key, reverse=True)
    for folder in filter(posixpath.isabs, host.variables.get("PATH", "").split(":")):
        names = [entry for entry in host.fs.names(folder) if re.fullmatch(r"python3\.\d+", entry)]
        yield from (f"{folder}/{name}" for name in ("python3", *sorted(names, key=version_key, reverse=True)))
    yield sys.executable
