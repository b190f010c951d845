"""Tell what each argument of `diff` is, and get a snapshot of it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from mkldoctor import limits
from mkldoctor.decoding import is_tar, text_of
from mkldoctor.errors import InputError, reason_of, require_linux
from mkldoctor.formats.compressed import compression_of
from mkldoctor.fs import FileSystem
from mkldoctor.snapshot.model import Snapshot
from mkldoctor.snapshot.reading import parse_snapshot, read_snapshot
from mkldoctor.target import Target
from mkldoctor.target.environment import is_environment

if TYPE_CHECKING:  # comparing files needs no loader model
    from mkldoctor.snapshot.record import Inspection

_MARKS_OF_AN_IMAGE = ("oci-layout", "repositories", "etc/os-release", "usr/lib", "usr/bin", "usr/local")
_XZ_OR_BZIP2 = (b"\xfd7zXZ", b"BZh")
_HEAD = 512


class Member(NamedTuple):
    """One of the things that are compared."""

    name: str  # as the user gave it
    snapshot: Snapshot
    inspection: Inspection | None = None  # where it was looked at just now


class LiveOptions(NamedTuple):
    """For environments and images."""

    python: str | None = None  # inside each image
    env: Mapping[str, str] | None = None


def inspect(
    *,
    python: str | None,
    root: str | None,
    env: Mapping[str, str] | None,
    programs: Sequence[str] = (),
    caller: str | None = None,
) -> Inspection:
    """Of the environment that `check` would choose. `caller` is the prefix of the Python that calls the API."""
    from mkldoctor.load.subjects import subjects
    from mkldoctor.snapshot.record import Inspection
    from mkldoctor.target.target import Choice

    require_linux()
    target = Target.open(root=root, variables=env)
    if caller and not target.is_image and is_environment(target.fs, caller):
        target = replace(target, default=Choice(caller, "caller"))
    return Inspection(subjects(target, [python] if python else [], [])[0].target, programs)


def snapshots_in(path: str) -> list[str] | None:
    """None unless it is a folder of snapshots. Hidden files are those that are still being written."""
    if not os.path.isdir(path) or _is_image_folder(path) or is_environment(FileSystem(), os.path.abspath(path)):
        return None
    if _project_target(path, None):
        return None
    try:
        names = [name for name in sorted(os.listdir(path)) if name.endswith(".json") and not name.startswith(".")]
    except OSError as error:
        raise InputError(path, f"cannot be listed: {reason_of(error)}") from None
    if not names:
        raise InputError(path, "no environment, project or image, and it holds no .json file")
    return [os.path.join(path, name) for name in names]


def stored_member(path: str) -> Member:
    """A file that was found in a folder, which may be a stranger's: it is a snapshot or nothing."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(path, "not a regular file")
    return Member(path, _parsed(_contents(path), path))


def named_member(path: str, options: LiveOptions) -> Member:
    """A snapshot, a report, an environment or its Python, a project, or an image."""
    if os.path.isdir(path):
        return _of_folder(path, options)
    if os.path.isfile(path):
        head = _contents(path, _HEAD)
        if compression_of(head) or head.startswith(_XZ_OR_BZIP2) or is_tar(head):
            return _seen(path, inspect(python=options.python, root=path, env=options.env))
        if head.startswith((b"\x7fELF", b"#!")) and re.match("python|pypy", os.path.basename(path)):
            return _seen(path, inspect(python=os.path.abspath(path), root=None, env=options.env))
    return Member(path, _parsed(_contents(path), path))


def _of_folder(path: str, options: LiveOptions) -> Member:
    from mkldoctor.snapshot.record import Inspection

    if is_environment(FileSystem(), os.path.abspath(path)):
        return _seen(path, inspect(python=os.path.abspath(path), root=None, env=options.env))
    if _is_image_folder(path):
        return _seen(path, inspect(python=options.python, root=path, env=options.env))
    if target := _project_target(path, options.env):
        return _seen(path, Inspection(target))
    raise InputError(path, "no environment, project or image")


def _project_target(path: str, env: Mapping[str, str] | None) -> Target | None:
    """In the project's own environment, whichever is active. None unless it is a project that has one."""
    from mkldoctor.target.project import project_at

    target = Target.open(variables=env).with_variables({"VIRTUAL_ENV": None, "CONDA_PREFIX": None})
    project = project_at(target.fs, target.variables, target.absolute(path))
    return target.in_project(project).activated() if project and project.prefix else None


def _is_image_folder(path: str) -> bool:
    return any(os.path.lexists(os.path.join(path, mark)) for mark in _MARKS_OF_AN_IMAGE)


def _seen(name: str, inspection: Inspection) -> Member:
    return Member(name, read_snapshot(inspection.document(), name), inspection)


def _parsed(data: bytes, path: str) -> Snapshot:
    limits.TEXT_FILE.enforce(len(data), path)
    return parse_snapshot(text_of(data), path)


def _contents(path: str, size: int = limits.TEXT_FILE.most + 1) -> bytes:
    """A pipe is read too, as in `diff <(ssh a mkldoctor snapshot) <(ssh b mkldoctor snapshot)`."""
    try:
        mode = os.stat(path).st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
            raise InputError(path, "not a regular file")
        with open(path, "rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(path, reason_of(error)) from None
    except ValueError:  # a NUL in the name
        raise InputError(path, "no such file or directory") from None
