"""What a benchmark measures, and how a back end drops out of it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.fact import Fact
from mkldoctor.frozen import frozen

Operation = Literal["matmul", "batched", "fully_connected"]


class Sample(NamedTuple):
    seconds: float  # of one call
    waiting: float  # the share of them for which a thread found no CPU free


@frozen
class BackendFailure(Fact):
    who: str
    task: str | None  # such as "sgemm at (4, 512, 512)"; None while it starts
    check_command: Diagnostic

    @property
    def subject(self) -> str:
        return self.who

    @property
    def description(self) -> str:
        raise NotImplementedError


@frozen
class BackendCrash(BackendFailure):
    """It raised an error, crashed or hung."""

    outcome: str
    last_lines: tuple[str, ...] = ()
    timed_out: bool = False

    @property
    def description(self) -> str:
        return f"{self.who} {self.outcome} {f'in {self.task}' if self.task else 'before its first product'}"


@frozen
class WrongProduct(BackendFailure):
    mistake: str

    @property
    def description(self) -> str:
        return f"{self.who} computes a wrong product in {self.task}"
