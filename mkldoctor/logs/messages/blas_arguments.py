"""What BLAS and LAPACK say of an argument that they refuse."""

from __future__ import annotations

from dataclasses import dataclass
from re import Match
from typing import NamedTuple

from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

patterns = PatternTable()


class Argument(NamedTuple):
    routine: str
    position: int

    def __str__(self) -> str:
        return f"parameter {self.position} of {self.routine}"


@dataclass(frozen=True)
class ArgumentsRefused(Message):
    arguments: tuple[Argument, ...]


@patterns.reads(
    "was incorrect on entry",
    r"Parameter +(?P<at>\d{1,4}) +was incorrect on entry to +(?P<to>\w{1,40})",
    "Intel MKL ERROR: Parameter 6 was incorrect on entry to DGELSD.",
)
@patterns.reads(
    "had an illegal value",
    r"On entry to +(?P<to>\w{1,40}),? +parameter (?:number)? *(?P<at>\d{1,4}) had",
    "** On entry to DLASCL parameter number  4 had an illegal value",
)
@patterns.reads(
    "was incorrect",
    r"Parameter (?P<at>\d{1,4}) to routine (?P<to>\w{1,40}) +was incorrect",
    "Parameter 9 to routine cblas_dgemm was incorrect",
)
def _argument_refused(match: Match[str], state: ReaderState) -> Message:
    return ArgumentsRefused((Argument(match["to"], int(match["at"])),))
