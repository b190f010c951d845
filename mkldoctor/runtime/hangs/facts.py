"""Processes that do not get on."""

from __future__ import annotations

from typing import NamedTuple

from mkldoctor.discovery.facts import Setup
from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence, Severity
from mkldoctor.frozen import frozen
from mkldoctor.runtime.stacks.frames import Frame, outside_runtime


@frozen
class Hang(Fact):
    who: str
    pid: int
    setup: Setup  # with the process's own variables
    stack: tuple[Frame, ...]  # of a thread that waits

    @property
    def subject(self) -> str:
        return self.who

    @property
    def caller(self) -> Frame:
        """The code that asked to wait."""
        own = next((frame for frame in self.stack if frame.is_application or frame.computes), None)
        return own or outside_runtime(self.stack) or self.stack[0]


@frozen
class WorkersLostInFork(Hang):
    """A forked child waits for the libgomp threads of its parent."""

    mkl_chooses_layer: bool  # libmkl_rt is loaded

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        return ("logs",)  # its rule also explains what Numba prints of the same cause


class LockWait(NamedTuple):
    tid: int
    owner: int
    stack: tuple[Frame, ...]


@frozen
class LockCycle(Hang):
    waits: tuple[LockWait, ...]


@frozen
class OrphanedLock(Hang):
    wait: LockWait
    is_fork: bool


@frozen
class OpenMpStandstill(Hang):
    stacks: tuple[tuple[Frame, ...], ...]  # each distinct one
    is_asleep: bool  # otherwise some spin, which leaves a little doubt

    @property
    def confidence(self) -> Confidence:
        return "certain" if self.is_asleep else "likely"


@frozen
class SpinningPool(Hang):
    runtime: str
    threads: int
    settings: tuple[str, ...]  # the variables that ask for it

    @property
    def severity(self) -> Severity:
        return "warning"


@frozen
class Unfinished(Fact):
    """A job's time ran out, and no cause was seen. Each thread is given by the code that it was in."""

    what: str
    computing: tuple[str, ...]
    waiting: tuple[str, ...]
