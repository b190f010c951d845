"""The default environment of a pixi project: pixi.lock as it is, or the manifest as pixi would lock it now."""

from __future__ import annotations

import os
from collections.abc import Sequence

from packaging.requirements import Requirement

from mkldoctor.errors import InputError
from mkldoctor.formats.requirements import InstallRequest, Place, RequirementLine
from mkldoctor.install.dependencies import allows, installed
from mkldoctor.install.destination import Destination
from mkldoctor.install.locks.locked import LockedPackage, locked_request
from mkldoctor.install.locks.pixi_lock import PixiEnvironment, read_pixi_lock
from mkldoctor.install.project_files import well_formed
from mkldoctor.install.projects.conda_sources import CondaSource
from mkldoctor.install.projects.pixi_manifest import PixiManifest
from mkldoctor.install.projects.source import Change, Invocation, StagedEnvironment, with_requirements
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.target.packages import canonical


class PixiSource(CondaSource):
    tool = "pixi"

    def __init__(self, path: str, invocation: Invocation) -> None:
        super().__init__(path, invocation)
        self.manifest = path if path.endswith(".toml") else self.beside("pixi.toml") or self.beside("pyproject.toml")

    @property
    def prefix(self) -> str:
        return f"{self.folder}/.pixi/envs/default"

    @property
    def description(self) -> str:
        return f"is judged as {self.path} {'solves' if self.path == self.manifest else 'locks it'}"

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        manifest = PixiManifest(self.manifest) if self.manifest and (change or self.path == self.manifest) else None
        environment = self._solved(manifest, change or Change(), scratch) if manifest else self._locked()
        staged = self.created(self.fetch(environment.conda, scratch), scratch)
        if environment.pypi or (manifest and manifest.pypi) or (change and change.pypi):
            destination = self.destination(staged.after)
            with well_formed(self.path):
                request = locked_request(environment.pypi, self.path, destination, self.invocation.variables)
                if manifest:
                    request = self._unless_outdated(
                        request, environment.pypi, manifest, change or Change(), destination
                    )
            staged = self.with_wheels(request, destination, scratch, staged.packages)
        for name in environment.sources:
            staged.plan.add_source(name)
        return staged

    def _locked(self) -> PixiEnvironment:
        lock = self.beside("pixi.lock") if self.path == self.manifest else self.path
        with well_formed(lock or self.path):
            return read_pixi_lock(lock) if lock else PixiEnvironment([], [], [])

    def _solved(self, manifest: PixiManifest, change: Change, scratch: Scratch) -> PixiEnvironment:
        if not (pixi := self.pixi(scratch)):
            raise InputError(manifest.path, "pixi is needed to solve it, and none is on PATH")
        with well_formed(manifest.path):
            conda = read_pixi_lock(pixi.lock(manifest.conda_only(change.conda))).conda
        has_wheels = manifest.pypi and os.path.isfile(f"{self.folder}/pixi.lock")
        return PixiEnvironment(conda, self._locked().pypi if has_wheels else [], manifest.sources)

    def _unless_outdated(
        self,
        locked: InstallRequest,
        packages: Sequence[LockedPackage],
        manifest: PixiManifest,
        change: Change,
        destination: Destination,
    ) -> InstallRequest:
        """The locked wheels if they meet the manifest. Otherwise they are chosen again, keeping those that it names."""
        asked = InstallRequest(self.invocation.variables)
        for line in manifest.pypi:
            asked.add_line(line, Place(manifest.path, 1))
        asked = with_requirements(asked, change.pypi, manifest.path)
        versions = {name: package.version for name, package in installed(destination.target).items()}
        versions |= {canonical(package.name): package.version for package in packages}
        named = [
            line.requirement for line in asked.wanted if line.kind == "index" and destination.applies(line.requirement)
        ]
        met = [one for one in named if canonical(one.name) in versions and allows(one, versions[canonical(one.name)])]
        if packages and met == named:
            return locked
        pins = (f"{one.name}=={versions[canonical(one.name)]}" for one in met)
        asked.constraints += [RequirementLine(pin, Requirement(pin), "index") for pin in pins]
        return asked
