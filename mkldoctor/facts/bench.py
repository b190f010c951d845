"""Who takes part in a benchmark, what is timed, and how it came out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mkldoctor.facts.base import Fact

Operation = Literal["matmul", "batched", "fully_connected"]
OWN_CODE = "its own code"  # the back end of a call that logged nothing and entered no BLAS


class Problem(NamedTuple):
    shape: tuple[int, int, int]
    batched: bool = False

    @property
    def sizes(self) -> tuple[int, int, int, int]:
        """batch, m, k and n. The batched product multiplies matrices of (rows, columns) by the transposes of others."""
        first, second, third = self.shape
        return (first, second, third, second) if self.batched else (1, first, second, third)

    @property
    def flops(self) -> int:
        batch, m, k, n = self.sizes
        return 2 * batch * m * k * n

    @property
    def memory(self) -> int:
        """The bytes of both operands and the product."""
        batch, m, k, n = self.sizes
        return 4 * batch * (m * k + n * k + m * n)

    def __str__(self) -> str:
        return f"{self.shape} as {'(batch, rows, columns)' if self.batched else '(m, k, n)'}"


class Contestant(NamedTuple):
    name: str  # unique in a report, but for `variables`
    kind: Literal["library", "framework"]
    path: str
    variables: Mapping[str, str]  # those of --compare, for the second of a pair
    threads: int | None = None
    calling_seconds: float | None = None  # the part of every time that is the call from Python
    outcome: str | None = None  # why it dropped out


class Sample(NamedTuple):
    seconds: float  # of one call
    waiting: float  # the share of them for which a thread found no CPU free


class Timing(NamedTuple):
    contestant: str
    call: str  # sgemm, or the framework's name for the operation
    compared: bool  # it ran with the variables of --compare
    back_end: str | None
    seconds: float  # the median of `samples`
    spread: float  # half their interquartile range, as a share of the median
    samples: tuple[float, ...]
    disturbed: bool = False  # other programs kept it waiting for a CPU, so it may be faster than it looks
    ratio: float | None = None  # of a compared time to the plain one
    ratio_is_noise: bool | None = None
    leads: bool = False  # it is the fastest, or within the noise of it

    @property
    def label(self) -> str:
        return f"{self.contestant} {self.call}{' (compared)' if self.compared else ''}"


class Race(NamedTuple):
    shape: tuple[int, int, int]
    batched: bool
    timings: tuple[Timing, ...]  # fastest first
    winner: str | None


@dataclass(frozen=True)
class Dropout(Fact):
    who: str
    task: str | None  # such as "sgemm at (4, 512, 512)"; None while it starts
    check_command: str

    @property
    def subject(self) -> str:
        return self.who


@dataclass(frozen=True)
class Breakdown(Dropout):
    """It raised an error, crashed or hung."""

    outcome: str
    last_lines: tuple[str, ...] = ()
    timed_out: bool = False


@dataclass(frozen=True)
class WrongProduct(Dropout):
    mistake: str
