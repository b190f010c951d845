"""What conda installs from: environment.yml, an explicit list, or specs on the command line."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mkldoctor.actions.base import Action
from mkldoctor.actions.package_lists import AskFor
from mkldoctor.actions.packages import Install
from mkldoctor.errors import InputError
from mkldoctor.formats.bounds import Bound
from mkldoctor.formats.requirements import InstallRequest, Place
from mkldoctor.install.conda.archives import CachedPackage, CondaArchive, own_subdir
from mkldoctor.install.conda.linking import linked
from mkldoctor.install.conda.pixi import Pixi
from mkldoctor.install.conda.solver import CondaSolver
from mkldoctor.install.destination import Destination
from mkldoctor.install.installers import find_tool
from mkldoctor.install.plan import Plan
from mkldoctor.install.project_files import read_text, read_yaml, well_formed
from mkldoctor.install.projects.source import Change, InstallSource, Invocation, StagedEnvironment, with_requirements
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.sections import PlannedPackage
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical
from mkldoctor.target.project import Tool

_SELECTOR = re.compile(r"sel\((\w+)\)")  # mamba's


class CondaSource(InstallSource):
    """A source of conda packages, which makes a new environment unless it says otherwise."""

    tool: Tool = "conda"

    @property
    def prefix(self) -> str:
        return self.existing_prefix("conda") or f"{self.folder}/.conda"

    def solver(self, scratch: Scratch) -> CondaSolver:
        if not (solver := CondaSolver.find(self.prefix, self.invocation.variables, scratch)):
            raise InputError(self.path, "conda, mamba or micromamba is needed for it, and none is on PATH")
        return solver

    def pixi(self, scratch: Scratch) -> Pixi | None:
        program = find_tool("pixi", self.prefix)
        return Pixi(program, self.folder, self.invocation.variables, scratch) if program else None

    def fetch(self, archives: Sequence[CondaArchive], scratch: Scratch) -> list[CachedPackage]:
        """By preference with the project's own tool, whose cache the install will use."""
        conda, pixi = CondaSolver.find(self.prefix, self.invocation.variables, scratch), self.pixi(scratch)
        if not (fetcher := (pixi or conda) if self.tool == "pixi" else (conda or pixi)):
            raise InputError(
                self.path, "pixi, conda, mamba or micromamba is needed to download it, and none is on PATH"
            )
        return fetcher.fetch(archives) if archives else []

    def created(
        self, packages: Sequence[CachedPackage], scratch: Scratch, variables: Mapping[str, str] | None = None
    ) -> StagedEnvironment:
        """The new environment, activated. `variables` are its own, as `conda env config vars` has them."""
        after = linked(self.without_environment(self.tool, self.prefix), self.prefix, packages, scratch)
        if variables:
            after = after.with_files({f"{self.prefix}/conda-meta/state": json.dumps({"env_vars": variables}).encode()})
        return StagedEnvironment(after.activated(), _planned(packages, {}), Plan())

    def destination(self, after: Target) -> Destination:
        if not (after.environment and after.environment.python):
            raise InputError(self.path, "it has packages from PyPI, and no Python")
        return Destination(after)


class EnvironmentFile(CondaSource):
    def __init__(self, path: str, invocation: Invocation) -> None:
        super().__init__(path, invocation)
        self.manifest = path
        self.knows_prefix = os.path.isdir(self.prefix)

    @property
    def description(self) -> str:
        return f"is judged as {self.path} solves"

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        document, change = read_yaml(self.path), change or Change()
        if "dependencies" not in document:
            raise InputError(self.path, "not an environment file: it has no `dependencies`")
        with well_formed(self.path):
            specs = list(_conda_specs(document["dependencies"]))
            channels = [os.path.expandvars(channel) for channel in _listed(document.get("channels"))]
            variables = dict(document.get("variables") or {})
            request = with_requirements(self._pip_section(document["dependencies"]), change.pypi, self.path)
        kept = [spec for spec in specs if _name_in(spec) not in change.conda]
        # An edit keeps the channel that a line names.
        channel_of = {_name_in(spec): "".join(spec.rpartition("::")[:2]) for spec in specs}
        asked = [*kept, *(channel_of.get(name, "") + spec for name, spec in change.conda.items())]
        if request.wanted and "pip" not in channel_of:
            asked.append("pip")  # as conda does
        if not asked:
            raise InputError(self.path, "it lists no dependencies")
        staged = self.created(self.solver(scratch).solve(asked, channels).linked, scratch, variables)
        if not (request.wanted or request.included):
            return staged
        return self.with_wheels(request, self.destination(staged.after), scratch, staged.packages)

    def recording(self, install: Install) -> list[Action]:
        listed = install.installer.package_list
        return [AskFor(listed, *pair) for pair in install.requirements.items()] if listed else []

    def _pip_section(self, dependencies: Any) -> InstallRequest:
        """conda runs pip in the file's folder."""
        request = InstallRequest(self.invocation.variables)
        for section in (item for item in _listed(dependencies) if isinstance(item, dict)):
            for line in _listed(section.get("pip")):
                text = re.sub(r"^(-e +|--editable[ =]+)?(?=\.)", lambda start: f"{start[0]}{self.folder}/", line)
                request.add_line(" ".join(text.split()), Place(self.path, line.line))
        return request


class ExplicitList(CondaSource):
    can_solve = False
    knows_prefix = False

    @property
    def description(self) -> str:
        return f"is judged as {self.path} locks it"

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        lines = [line.strip() for line in read_text(self.path).split("\n")]
        archives = [self._archive(line, number) for number, line in enumerate(lines, 1) if line[:1] not in "#@"]
        subdirs = {archive.url.split("/")[-2] for archive in archives} - {own_subdir()}
        if foreign := sorted(subdir for subdir in subdirs if re.fullmatch(r"(linux|osx|win)-\w+", subdir)):
            raise InputError(self.path, f"it is for {foreign[0]}, and this machine is {own_subdir()}")
        if not archives:
            raise InputError(self.path, "it lists no packages")
        staged = self.created(self.fetch(archives, scratch), scratch)
        # conda-lock notes these in comments, and only its own `install` reads them.
        for name in re.findall(r"^# pip (\S+)", "\n".join(lines), re.M):
            staged.plan.add_unlisted(name)
        return staged

    def _archive(self, line: str, number: int) -> CondaArchive:
        place, _, digest = os.path.expandvars(line).partition("#")
        try:
            return CondaArchive.at(os.path.expanduser(place), digest.removeprefix("sha256:"), self.folder)
        except ValueError:
            raise InputError(f"{self.path}:{number}", "not the address of a conda package") from None


class CondaSpecs(CondaSource):
    """`conda install SPEC...` in the current environment, with its history and its pins."""

    def __init__(self, specs: Sequence[str], channels: Sequence[str], invocation: Invocation) -> None:
        super().__init__(" ".join(specs), invocation)
        self._specs, self._channels = specs, channels
        environment = invocation.host.environment
        if not environment or environment.kind != "conda":
            raise InputError("--conda", "no conda environment is active; name one with --python")
        self._prefix = environment.prefix

    @property
    def prefix(self) -> str:
        return self._prefix

    @property
    def description(self) -> str:
        return f"is judged as it would be after installing {self.path}"

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        host, specs = self.invocation.host, [*self._specs, *(change.conda.values() if change else ())]
        arriving, leaving = self.solver(scratch).solve(specs, self._channels, into_existing=True)
        versions = {package.name: package.version for package in host.packages.conda}
        return StagedEnvironment(
            linked(host, self.prefix, arriving, scratch, leaving), _planned(arriving, versions), Plan()
        )

    def recording(self, install: Install) -> list[Action]:
        return [install] if install.installer.registry == "conda" else []


def _planned(packages: Sequence[CachedPackage], present: Mapping[str, str]) -> list[PlannedPackage]:
    parts = sorted(package.archive.stem.rsplit("-", 2) for package in packages)
    return [PlannedPackage(name, version, present.get(name)) for name, version, _ in parts]


def _conda_specs(dependencies: Any) -> Iterator[str]:
    for item in _listed(dependencies):
        if isinstance(item, str):
            yield item
            continue
        for key, value in item.items():
            if (selector := _SELECTOR.fullmatch(key)) and selector[1] in ("linux", "unix"):
                yield from _conda_specs(value if isinstance(value, list) else [value])


def _name_in(spec: str) -> str:
    bound = Bound.parse(spec)
    return canonical(bound.name) if bound else spec


def _listed(value: Any) -> list[Any]:
    if value and not isinstance(value, list):
        raise TypeError(value)
    return value or []
