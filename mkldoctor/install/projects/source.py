"""What every manifest and lock file has in common: it can be staged, also with a fix made to it."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from mkldoctor.actions.base import Action
from mkldoctor.actions.packages import Install
from mkldoctor.formats.requirements import InstallRequest, RequirementLine
from mkldoctor.fs.overlay import WithoutFolder
from mkldoctor.install.check import planned_packages
from mkldoctor.install.destination import Destination
from mkldoctor.install.overlay import laid_over, seen_through
from mkldoctor.install.plan import Plan, plan_install
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.sections import PlannedPackage
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical
from mkldoctor.target.project import Project, Tool, project_at
from mkldoctor.target.target import Choice


class Invocation(NamedTuple):
    """What the command line says beside the project."""

    host: Target
    variables: Mapping[str, str]  # for the installers
    keep: str | None = None


class Change(NamedTuple):
    """What a fix asks for, in place of what a manifest has for the same packages."""

    installs: tuple[Install, ...] = ()

    @property
    def conda(self) -> dict[str, str]:
        return self._requirements("conda")

    @property
    def pypi(self) -> dict[str, str]:
        return self._requirements("pypi")

    def _requirements(self, registry: str) -> dict[str, str]:
        installs = (install for install in self.installs if install.installer.registry == registry)
        return {name: text for install in installs for name, text in install.requirements.items()}


class StagedEnvironment(NamedTuple):
    after: Target
    packages: Sequence[PlannedPackage]
    plan: Plan  # its wheels, and what could not be seen
    destination: Destination | None = None  # of those wheels


class InstallSource(ABC):
    can_solve = True  # again, with a change
    knows_prefix = True  # or else it only supposes one, which no fix may name

    def __init__(self, path: str, invocation: Invocation) -> None:
        self.path = path
        self.folder = os.path.dirname(path)
        self.invocation = invocation
        self.manifest: str | None = None  # the file that people edit

    @property
    @abstractmethod
    def description(self) -> str:
        """Completes "the environment, which ..."."""

    @abstractmethod
    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        """Raises InputError or ResolutionError."""

    def recording(self, install: Install) -> list[Action]:
        """The steps that make it ask for these packages from now on; none if no command can."""
        return [install] if install.project_tool else []

    def beside(self, name: str) -> str | None:
        return path if os.path.isfile(path := f"{self.folder}/{name}") else None

    def existing_prefix(self, tool: Tool) -> str | None:
        host = self.invocation.host
        project = project_at(host.fs, host.variables, self.folder)
        return project.prefix if project and project.tool == tool else None

    def without_environment(self, tool: Tool, prefix: str) -> Target:
        """The machine with nothing at this prefix, as a fresh clone would find it."""
        host = self.invocation.host.with_variables({"VIRTUAL_ENV": None, "CONDA_PREFIX": None})
        choice = Choice(prefix, "project", Project(tool, self.folder, self.manifest, prefix=prefix))
        return seen_through(replace(host, python=None, default=choice), WithoutFolder(host.fs, prefix))

    def with_wheels(
        self,
        request: InstallRequest,
        destination: Destination,
        scratch: Scratch,
        packages: Sequence[PlannedPackage] = (),
    ) -> StagedEnvironment:
        """`packages` are those that conda has already brought."""
        own = [line for line in request.wanted if self._is_own_code(line)]
        request = replace(request, wanted=[line for line in request.wanted if line not in own])
        plan = plan_install(request, destination, scratch, self.invocation.keep)
        for line in own:
            plan.add_own_code(line.location)
        after = laid_over(destination, plan.packages)
        return StagedEnvironment(after, [*packages, *planned_packages(plan, destination)], plan, destination)

    def _is_own_code(self, line: RequirementLine) -> bool:
        is_folder = line.kind == "source" and os.path.isabs(line.location)
        return is_folder and Path(os.path.normpath(line.location)).is_relative_to(self.folder)


def with_requirements(request: InstallRequest, requirements: Mapping[str, str], manifest: str) -> InstallRequest:
    """The request as it would be once the manifest asks for these. A file that it includes stays as it is."""

    def is_replaced(line: RequirementLine) -> bool:
        return bool(line.place and line.place.file == manifest) and canonical(line.requirement.name) in requirements

    added = [RequirementLine(text, Requirement(text), "index") for text in requirements.values()]
    return replace(request, wanted=[*(line for line in request.wanted if not is_replaced(line)), *added])
