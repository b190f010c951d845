"""Tell a manifest, a lock file or a project's folder from the other things that `preinstall` takes."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from mkldoctor.decoding import text_of
from mkldoctor.errors import InputError
from mkldoctor.formats.toml import table_at
from mkldoctor.install.project_files import read_toml
from mkldoctor.install.projects.conda_sources import EnvironmentFile, ExplicitList
from mkldoctor.install.projects.pixi_source import PixiSource
from mkldoctor.install.projects.plain_manifest import PlainManifest
from mkldoctor.install.projects.source import InstallSource, Invocation
from mkldoctor.install.projects.virtualenvs import PoetrySource, PylockSource, UvSource
from mkldoctor.target.project import project_at

_PYLOCK = re.compile(r"pylock\.([^.]+\.)?toml")
_LONGEST_HEADER = 1 << 13  # bytes of comments before @EXPLICIT
_BY_NAME: dict[str, Callable[[str, Invocation], InstallSource]] = {
    "uv.lock": UvSource,
    "poetry.lock": PoetrySource,
    "pixi.lock": PixiSource,
    "pixi.toml": PixiSource,
}


def source_named(argument: str, invocation: Invocation) -> InstallSource | None:
    """None for anything else. As for pip, a folder's name has a slash or starts with a dot."""
    path = invocation.host.absolute(argument)
    name = os.path.basename(path)
    if os.path.isdir(argument):
        files = _files_in(path, invocation) if "/" in argument or argument.startswith(".") else ()
        return next((source_named(file, invocation) for file in files if os.path.isfile(file)), None)
    if name in _BY_NAME:
        return _BY_NAME[name](path, invocation)
    if name == "pyproject.toml":
        return _of_pyproject(path, invocation)
    if _PYLOCK.fullmatch(name):
        return PylockSource(path, invocation)
    if re.search(r"^ *@EXPLICIT *$", _head(path, invocation), re.M):
        return ExplicitList(path, invocation)
    is_a_file = os.path.isfile(path) or name.startswith("environment.")  # ruamel.yaml is a package
    return EnvironmentFile(path, invocation) if name.endswith((".yml", ".yaml")) and is_a_file else None


def _files_in(folder: str, invocation: Invocation) -> Iterator[str]:
    """The lock file of the project's tool, or else its manifest."""
    if project := project_at(invocation.host.fs, invocation.host.variables, folder):
        yield f"{folder}/{project.tool}.lock"
        if project.tool in ("pixi", "conda") and project.manifest:
            yield project.manifest
    yield from (f"{folder}/{name}" for name in ("pylock.toml", "pyproject.toml"))


def _of_pyproject(path: str, invocation: Invocation) -> InstallSource:
    manifest, folder = read_toml(path), os.path.dirname(path)
    tools = table_at(manifest, "tool")
    if "pixi" in tools:
        return PixiSource(path, invocation)
    project = project_at(invocation.host.fs, invocation.host.variables, folder)
    tool = project.tool if project else None
    if tool == "poetry":
        return PoetrySource(f"{folder}/poetry.lock", invocation)
    if tool == "uv" or "uv" in tools:
        return UvSource(path, invocation)
    if "poetry" in tools and "dependencies" not in table_at(manifest, "project"):
        raise InputError(path, "a Poetry project is judged by its lock file; run `poetry lock`")
    return PlainManifest(path, invocation)


def _head(path: str, invocation: Invocation) -> str:
    fs = invocation.host.fs
    with suppress(OSError):
        return text_of(fs.read(path, 0, _LONGEST_HEADER))
    return ""
