"""What BLAS and LAPACK say of an argument that they refuse."""

from __future__ import annotations

from re import Match
from typing import NamedTuple

from mkldoctor.atlas.signatures import Parameter, parameter_at
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

patterns = PatternTable()


class Argument(NamedTuple):
    routine: str
    position: int

    @property
    def parameter(self) -> Parameter | None:
        return parameter_at(self.routine, self.position)

    def __str__(self) -> str:
        name = f" ({self.parameter.name})" if self.parameter else ""
        return f"parameter {self.position}{name} of {self.routine}"


@frozen
class ArgumentsRefused(Message):
    """A BLAS or LAPACK routine rejected its arguments."""

    arguments: tuple[Argument, ...]


@patterns.reads(
    "was incorrect on entry",
    r"Parameter +(?P<at>\d{1,4}) +was incorrect on entry to +(?P<to>\w{1,40})",
    "Intel MKL ERROR: Parameter 6 was incorrect on entry to DGELSD.",
)
@patterns.reads(
    "had an illegal value",
    r"On entry to +(?P<to>\w{1,40}) *,? *parameter (?:number)? *-?(?P<at>\d{1,4}) had",
    "** On entry to DLASCL parameter number  4 had an illegal value",
)
@patterns.reads(
    "was incorrect",
    r"Parameter (?P<at>\d{1,4}) to routine (?P<to>\w{1,40}) +was incorrect",
    "Parameter 9 to routine cblas_dgemm was incorrect",
)
@patterns.reads(
    "had an illegal value",
    r"^(?P<to>P[A-Z0-9_]{3,12}|DESCINIT) +parameter number +(?P<at>\d{1,4}) had",  # MKL breaks ScaLAPACK's line
    "DESCINIT parameter number    9 had an illegal value",
)
@patterns.reads(
    "wrong parameter",
    r"Wrong parameter (?P<at>\d{1,4}) in (?P<to>LAPACKE_\w{1,40})",
    "Wrong parameter 5 in LAPACKE_dgesv_work",
)
@patterns.reads(
    "gave error code",
    r"routine \W(?P<to>\w{1,40}) *\W gave error code -(?P<at>\d{1,4})",
    "BLAS/LAPACK routine 'DLASCL' gave error code -4",
)
@patterns.reads(
    "from lapack routine",
    r"(?i)error code -(?P<at>\d{1,4}) from Lapack routine \W?(?P<to>\w{1,40})",
    "Error in La.svd(x, nu, nv) : error code -4 from Lapack routine 'dgesdd'",
)
def _argument_refused(match: Match[str], state: ReaderState) -> Message:
    return ArgumentsRefused((Argument(match["to"], int(match["at"])),))
