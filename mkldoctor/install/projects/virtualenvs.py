"""Projects whose environment is a virtualenv: those of uv and Poetry, and pylock.toml."""

from __future__ import annotations

import os
from typing import Any

from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.formats.toml import table_at
from mkldoctor.install.destination import Destination
from mkldoctor.install.locks.locked import locked_request
from mkldoctor.install.locks.poetry_lock import PoetryLock
from mkldoctor.install.locks.pylock import Pylock
from mkldoctor.install.locks.uv_lock import UvLock
from mkldoctor.install.project_files import read_toml, well_formed
from mkldoctor.install.projects.interpreters import choose_python, virtualenv
from mkldoctor.install.projects.source import Change, InstallSource, Invocation, StagedEnvironment
from mkldoctor.install.projects.uv_copy import UvCopy
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.target.project import Tool
from mkldoctor.target.project_environments import of_uv

_Lock = UvLock | PoetryLock | Pylock


class VirtualenvSource(InstallSource):
    tool: Tool

    @property
    def description(self) -> str:
        return f"is judged as {self.path} {'solves' if self.path == self.manifest else 'locks it'}"

    @property
    def prefix(self) -> str:
        return self.existing_prefix(self.tool) or f"{self.folder}/.venv"

    def read_manifest(self) -> dict[str, Any]:
        return read_toml(self.manifest) if self.manifest else {}

    def python(self, requires_python: str) -> Destination:
        return choose_python(self.invocation.host, self.path, requires_python, self.existing_prefix(self.tool))

    def request(self, lock: _Lock) -> tuple[InstallRequest, Destination]:
        empty = self.without_environment(self.tool, self.prefix).activated()
        destination = virtualenv(empty, self.prefix, self.python(lock.requires_python))
        request = locked_request(lock.packages(destination), self.path, destination, self.invocation.variables)
        return request, destination


class UvSource(VirtualenvSource):
    """uv.lock as it is, or pyproject.toml as uv would lock it now."""

    tool = "uv"

    def __init__(self, path: str, invocation: Invocation) -> None:
        super().__init__(path, invocation)
        self.manifest = self.beside("pyproject.toml")

    @property
    def prefix(self) -> str:
        return next(of_uv(self.invocation.host.variables, self.folder))

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        manifest, lock = self.read_manifest(), self.path
        if change or self.path == self.manifest:
            python = self.python(str(table_at(manifest, "project").get("requires-python", "")))
            copy = UvCopy(self.folder, python, self.invocation.variables, scratch)
            for install in change.installs if change else ():
                for name, requirement in install.requirements.items():
                    group = install.project_tool.group_of(name) if install.project_tool else ()
                    copy.run("add", "--no-sync", *group, requirement)
            if not change:
                copy.run("lock")
            lock = copy.lock
        with well_formed(self.path):
            request, destination = self.request(UvLock(lock, self.folder, manifest))
        return self.with_wheels(request, destination, scratch)


class PoetrySource(VirtualenvSource):
    tool = "poetry"
    can_solve = False  # Poetry builds a source distribution to learn its requirements

    def __init__(self, path: str, invocation: Invocation) -> None:
        super().__init__(path, invocation)
        self.manifest = self.beside("pyproject.toml")
        self.knows_prefix = os.path.isdir(self.prefix)

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        with well_formed(self.path):
            request, destination = self.request(PoetryLock(self.path, self.read_manifest()))
        return self.with_wheels(request, destination, scratch)


class PylockSource(VirtualenvSource):
    tool = "plain"
    can_solve = False
    knows_prefix = False

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        with well_formed(self.path):
            request, destination = self.request(Pylock(self.path))
        return self.with_wheels(request, destination, scratch)
