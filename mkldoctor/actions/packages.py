"""Installing, upgrading and removing packages."""

from __future__ import annotations

from dataclasses import dataclass

from mkldoctor.actions.base import FileChange
from mkldoctor.atlas.installers import Installer
from mkldoctor.atlas.packages import Pin
from mkldoctor.text import command_line


@dataclass(frozen=True)
class PackageAction(FileChange):
    installer: Installer


@dataclass(frozen=True)
class Install(PackageAction):
    pins: tuple[Pin, ...]
    again: bool = False  # put back the files of what is already installed
    into: str | None = None  # pip or uv: a prefix of its own, beside what is installed
    options: tuple[str, ...] = ()
    variables: tuple[tuple[str, str], ...] = ()  # for a build from source

    def commands(self) -> list[str]:
        installer = self.installer
        verb = (installer.verbs.reinstall if self.again else installer.verbs.install).split()
        if self.into and installer.kind == "pip":
            verb.append("--ignore-installed")
        if self.into:
            verb += ["--prefix", self.into]
        argv = [*installer.program, *verb, *installer.where, *installer.source]
        argv += [*map(installer.spell, self.pins), *self.options]
        if self.variables:
            argv = ["env", *map("=".join, self.variables), *argv]
        if installer.kind == "apt":
            return [f"{command_line([*installer.program, 'update'])} && {command_line(argv)}"]
        return [command_line(argv)]


@dataclass(frozen=True)
class ReinstallPresent(PackageAction):
    """Put back the files of a package whose version only the installer knows."""

    name: str
    options: tuple[str, ...] = ()

    def commands(self) -> list[str]:
        installer = self.installer
        if installer.kind == "conda":
            listing, match = ["list", *installer.where, "--export"], ["grep", f"^{self.name}="]
        else:
            listing, match = ["list", "--format=freeze"], ["grep", "-i", f"^{self.name}=="]
        (reinstall,) = Install(installer, (), again=True, options=self.options).commands()
        return [f'pin=$({command_line([*installer.program, *listing])} | {command_line(match)}) && {reinstall} "$pin"']


@dataclass(frozen=True)
class Upgrade(PackageAction):
    name: str

    def commands(self) -> list[str]:
        installer = self.installer
        verb = installer.verbs.upgrade.split()
        return [command_line([*installer.program, *verb, *installer.where, *installer.source, self.name])]


@dataclass(frozen=True)
class Uninstall(PackageAction):
    names: tuple[str, ...]

    def commands(self) -> list[str]:
        verb = self.installer.verbs.uninstall.split()
        return [command_line([*self.installer.program, *verb, *self.installer.where, *self.names])]
