"""The circumstances in which code ran."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from mkldoctor.atlas.framework_switches import (
    MXNET_SAYS_ONEDNN_FROM,
    TENSORFLOW_OPTS_IN_UNTIL,
    FrameworkSwitch,
    switch_of,
)
from mkldoctor.discovery.facts import Owner, Setup
from mkldoctor.location import Location
from mkldoctor.target.cpu import Cpu
from mkldoctor.text import version_key


class RunSetting(NamedTuple):
    """A variable or a framework's flag, as the code that ran had it."""

    name: str
    value: str
    inherited: bool = True  # from the user's shell; otherwise the command sets it itself
    location: Location | None = None

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class CpuLimit(NamedTuple):
    cpus: int
    source: str


class DisabledSwitch(NamedTuple):
    """A framework that leaves oneDNN alone."""

    switch: FrameworkSwitch
    settings: list[RunSetting]  # none if that is its default


class RunContext(NamedTuple):
    """The defaults suit a saved log, which tells none of this."""

    setup: Setup = Setup()
    settings: Mapping[str, RunSetting] = {}
    frameworks: Mapping[str, Owner | None] = {}  # the loaded ones that have a switch, by module
    is_eager: bool = False  # Paddle, as far as can be told
    cpu: Cpu = Cpu()
    limit: CpuLimit | None = None
    command: tuple[str, ...] = ()

    def among(self, *names: str) -> list[RunSetting]:
        return [self.settings[name] for name in names if name in self.settings]

    @property
    def switched_off(self) -> list[DisabledSwitch]:
        """Those that the user switched off come first."""
        found = []
        for module, owner in self.frameworks.items():
            switch = switch_of(module, owner.pin if owner else None)
            settings = self.among(*self._names_read_by(switch))
            if all(switch.is_off(setting.value) for setting in settings) and (
                settings or not self._is_on_by_default(switch)
            ):
                found.append(DisabledSwitch(switch, settings))
        return sorted(found, key=lambda off: not off.settings)

    def _names_read_by(self, switch: FrameworkSwitch) -> tuple[str, ...]:
        if switch.module == "mxnet" and (version := self._version(switch)):
            old, new = switch.names
            return (new,) if version >= MXNET_SAYS_ONEDNN_FROM else (old,)
        return switch.names

    def _is_on_by_default(self, switch: FrameworkSwitch) -> bool:
        if switch.on_by_default:
            return True
        if switch.module == "tensorflow" and () < self._version(switch) < TENSORFLOW_OPTS_IN_UNTIL:
            return False
        return bool(switch.also_on_with & self.cpu.flags)

    def _version(self, switch: FrameworkSwitch) -> tuple[int, ...]:
        owner = self.frameworks[switch.module]
        return version_key(owner.pin.version or "") if owner else ()
