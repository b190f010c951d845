"""What was seen while code ran."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mkldoctor.facts.base import Fact, Library, Owner, Setup
from mkldoctor.facts.inventory import Component
from mkldoctor.facts.usage import Expectation, Usage
from mkldoctor.target.cpu import Cpu


class Setting(NamedTuple):
    """A variable or a framework's flag, as the code that ran had it."""

    name: str
    value: str
    set_by: str | None = None  # a file and line, or words for a place; None for the user's shell

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


class CpuLimit(NamedTuple):
    cpus: int
    source: str  # completes "because ..."


class Scene(NamedTuple):
    """The circumstances of a run. The defaults suit a saved log, which tells none of them."""

    setup: Setup = Setup()
    settings: Mapping[str, Setting] = {}
    frameworks: tuple[str, ...] = ()  # the modules that were loaded
    cpu: Cpu = Cpu()
    limit: CpuLimit | None = None
    command: str | None = None  # quoted

    def among(self, *names: str) -> list[Setting]:
        return [self.settings[name] for name in names if name in self.settings]


@dataclass(frozen=True)
class Activity(Fact):
    """What a library did."""

    most_causes = None

    usage: Usage
    scene: Scene

    @property
    def subject(self) -> str:
        return self.usage.library

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"


class OtherBlas(NamedTuple):
    library: Library
    callers: tuple[Library, ...]  # the files that name it, under the name that each of them uses
    needed_as: str


@dataclass(frozen=True)
class Idle(Fact):
    """No call met an expectation."""

    wanted: Expectation
    demanded: bool  # the user asked for it; otherwise it only explains an empty table
    scene: Scene
    usage: Usage | None  # what the library did instead
    components: tuple[Component, ...]  # all that was loaded
    owners: Mapping[str, Owner]  # of the frameworks, by module
    other_blas: tuple[OtherBlas, ...] = ()
    spare_mkl: Library | None = None  # an installed libmkl_rt
    blind_spot: str | None = None  # why calls may have gone unseen

    @property
    def subject(self) -> str:
        return f"{self.wanted.library}:{self.wanted.kernel or ''}"

    @property
    def severity(self) -> Literal["error", "info"]:
        return "error" if self.demanded else "info"

    @property
    def copies(self) -> list[Component]:
        """The loaded copies of the library that was wanted."""
        return [one for one in self.components if one.name in COPY_NAMES[self.wanted.library]]

    @property
    def is_loaded(self) -> bool:
        return bool(self.copies or self.usage)


COPY_NAMES = {"onednn": ("oneDNN", "MKL-DNN"), "mkl": ("MKL", "MKLML")}


@dataclass(frozen=True)
class FailedCommand(Fact):
    what: str  # the command, or words for it
    outcome: str  # completes the sentence
    last_lines: tuple[str, ...]
    timed_out: bool = False


@dataclass(frozen=True)
class WrongResult(Fact):
    framework: str  # its module
    quantity: str
    got: float
    expected: float
    scene: Scene
    used_onednn: bool
