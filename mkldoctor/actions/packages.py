"""Installing and removing packages, in each installer's words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from mkldoctor.actions.base import Action
from mkldoctor.text import command_line


class _Words(NamedTuple):
    install: str
    reinstall: str
    uninstall: str
    equals: str | None  # None where the distribution chooses the version


_WORDS = {
    "pip": _Words("install", "install --force-reinstall --no-deps", "uninstall -y", "=="),
    # uv links files from its cache, so a damaged file may be damaged there too.
    "uv": _Words("install", "install --reinstall --no-deps --no-cache", "uninstall", "=="),
    "conda": _Words("install -y", "install -y --force-reinstall", "remove -y", "="),
    "apt": _Words("install -y", "install -y --reinstall", "remove -y", None),
    "dnf": _Words("install -y", "reinstall -y", "remove -y", None),
    "apk": _Words("add", "fix", "del", None),
    "zypper": _Words("install -y", "install -y --force", "remove -y", None),
}


class Pin(NamedTuple):
    name: str
    version: str | None = None
    build: str = ""


class Installer(NamedTuple):
    kind: str  # pip, uv, conda (mamba and micromamba too), apt, dnf, apk or zypper
    program: tuple[str, ...]
    where: tuple[str, ...] = ()  # options that name the environment
    source: tuple[str, ...] = ()  # options that name the channel or index

    @property
    def registry(self) -> str:
        return "pypi" if self.kind in ("pip", "uv") else self.kind

    @property
    def is_system(self) -> bool:
        return _WORDS[self.kind].equals is None

    def spell(self, pin: Pin) -> str:
        equals = _WORDS[self.kind].equals
        if not (equals and pin.version):
            return pin.name
        return f"{pin.name}{equals}{pin.version}" + (f"={pin.build}" if pin.build else "")


@dataclass(frozen=True)
class Install(Action):
    installer: Installer
    pins: tuple[Pin, ...]
    again: bool = False  # put back the files of what is already installed
    into: str | None = None  # pip or uv: a prefix of its own, beside what is installed

    def commands(self) -> list[str]:
        installer = self.installer
        words = _WORDS[installer.kind]
        verb = (words.reinstall if self.again else words.install).split()
        if self.into:
            verb += (
                ["--ignore-installed", "--prefix", self.into] if installer.kind == "pip" else ["--prefix", self.into]
            )
        line = command_line(
            [*installer.program, *verb, *installer.where, *installer.source, *map(installer.spell, self.pins)]
        )
        return [f"{command_line([*installer.program, 'update'])} && {line}" if installer.kind == "apt" else line]


@dataclass(frozen=True)
class Uninstall(Action):
    installer: Installer
    names: tuple[str, ...]

    def commands(self) -> list[str]:
        verb = _WORDS[self.installer.kind].uninstall.split()
        return [command_line([*self.installer.program, *verb, *self.installer.where, *self.names])]
