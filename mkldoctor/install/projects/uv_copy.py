"""Have uv lock a copy of a project's manifests. uv builds an editable project even under --no-build, so the copy has
no source and no build backend.
"""

from __future__ import annotations

import glob
import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mkldoctor.errors import InputError
from mkldoctor.formats.toml import table_at, toml_text
from mkldoctor.install.destination import Destination
from mkldoctor.install.installers import find_tool
from mkldoctor.install.project_files import read_toml, well_formed
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError, complaint_in, failure, run_tool

_METADATA = ("name", "version", "requires-python", "dependencies", "optional-dependencies")
_STEERING = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_FROZEN", "UV_LOCKED", "UV_PROJECT", "UV_PROJECT_ENVIRONMENT")
_HARMLESSLY = ("--no-build", "--no-build-isolation", "--no-python-downloads", "--quiet", "--color=never")


class UvCopy:
    def __init__(self, folder: str, python: Destination, variables: Mapping[str, str], scratch: Scratch) -> None:
        self._folder, self._python, self._scratch = folder, python, scratch
        self._variables = {name: value for name, value in variables.items() if name not in _STEERING}
        self._mirror = scratch.subfolder("project")  # stands for /, so that relative paths keep their meaning
        self._copy_manifests()
        for name in ("uv.lock", "uv.toml"):
            if os.path.isfile(f"{folder}/{name}"):
                shutil.copyfile(f"{folder}/{name}", self._mirrored(folder) / name)

    @property
    def lock(self) -> str:
        return str(self._mirrored(self._folder) / "uv.lock")

    def run(self, *arguments: str) -> None:
        top = f"{self._folder}/.venv"
        if not (uv := find_tool("uv", top)):
            raise InputError(f"{self._folder}/pyproject.toml", "uv is needed to solve it, and none is on PATH")
        # By version, so that uv takes one of the machine's, and never the program that a `.venv` links to.
        python = sys.executable if self._python.is_like_this_python else self._python.environment.version
        command = [uv, *arguments, *_HARMLESSLY, f"--python={python}", f"--directory={self._mirrored(self._folder)}"]
        result = run_tool("uv", command, self._variables, top, self._scratch)
        if result.status != 0:
            complaint = complaint_in(result.output).replace(str(self._mirror), "")
            if "--no-build" in complaint or "Building source distributions" in complaint:
                raise ResolutionError(f"uv would have to build: {complaint}", needs_a_build=True)
            raise failure("uv", result, complaint)

    def _copy_manifests(self) -> None:
        folders, wheels = [self._folder], set()
        for folder in folders:
            manifest = read_toml(path := f"{folder}/pyproject.toml")
            with well_formed(path):
                copy = _without_code(manifest, path)
                for place in _places(copy["tool"]["uv"], folder):
                    if not os.path.isfile(f"{place}/pyproject.toml"):
                        wheels.add(place)
                    elif place not in folders:
                        folders.append(place)
            self._mirrored(folder).mkdir(parents=True, exist_ok=True)
            (self._mirrored(folder) / "pyproject.toml").write_text(toml_text(copy), "utf-8", "replace")
        for place in sorted(wheels):
            if os.path.isfile(f"{place}/setup.py"):
                raise ResolutionError(f"uv would have to build {place}", needs_a_build=True)
            if not os.path.lexists(link := self._mirrored(place)):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(place)

    def _mirrored(self, path: str) -> Path:
        return self._mirror / path.lstrip("/")


def _without_code(manifest: Mapping[str, Any], path: str) -> dict[str, Any]:
    project = table_at(manifest, "project")
    if {"dependencies", "optional-dependencies"}.intersection(project.get("dynamic", ())):
        raise ResolutionError(f"only a build can tell the dependencies of {path}", needs_a_build=True)
    settings = dict(table_at(manifest, "tool", "uv"))
    if "build-system" in manifest:
        settings.setdefault("package", True)
    copy: dict[str, Any] = {"tool": {"uv": settings}, "dependency-groups": table_at(manifest, "dependency-groups")}
    if project:
        stated = {key: project[key] for key in _METADATA if key in project}
        copy["project"] = {"version": "0", **stated}  # uv would build it to learn a dynamic one
    return copy


def _places(settings: Mapping[str, Any], folder: str) -> Iterator[str]:
    """The members, the local sources and the local indexes."""
    for pattern in table_at(settings, "workspace").get("members", ()):
        manifests = glob.glob(os.path.join(glob.escape(folder), pattern, "pyproject.toml"))
        yield from (os.path.normpath(os.path.dirname(manifest)) for manifest in manifests)
    listed = (value if isinstance(value, list) else [value] for value in table_at(settings, "sources").values())
    sources = [source["path"] for sources in listed for source in sources if "path" in source]
    indexes = [*settings.get("find-links", ()), *(index["url"] for index in settings.get("index", ()))]
    for place in (*sources, *indexes):
        if place in sources and os.path.isabs(place) and os.path.isdir(place):  # uv would go there, and not to the copy
            raise ResolutionError(f"uv may have to build {place}", needs_a_build=True)
        if "://" not in place:
            yield os.path.normpath(os.path.join(folder, place))
