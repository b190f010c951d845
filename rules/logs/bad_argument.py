"""A BLAS or LAPACK routine was given data or sizes that it refuses. The installation is sound.

`Parameter 6 was incorrect on entry to DGELSD` reads like a linking mistake, but least-squares, SVD and eigenvalue
routines report NaN or infinity in the matrix that way. An empty array gives a leading dimension of zero, and a row- and
column-major mix-up gives one that is too small.

Check the data and the shapes. If small, finite problems fail too, see `integer-width`.
"""

import re
from dataclasses import dataclass

from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.blas_arguments import Argument, ArgumentsRefused
from mkldoctor.logs.patterns import PatternTable
from mkldoctor.rules.evidence import checks

rule = Rule(__name__)
patterns = PatternTable()

# The positions that each routine blames when the matrix's norm is not a number.
_NOT_FINITE = {
    "GELS[DYS]?": (4, 5, 6),
    "LASCL": (4, 5),
    "GEBAL": (3,),
    "GESDD": (4,),
    "GESVD|GEEV|GEHRD|HSEQR": (2, 3, 4),
}
_LEADING_DIMENSIONS = {
    "GEMM": (8, 10, 13),
    "GEMV": (6,),
    "GESDD": (5, 8, 10, 12),
    "GESVD": (6, 9, 11),
    "GE(TRF|QRF)|POTRF": (4,),
    "GESV": (4, 7),
    "(SY|HE)EVD?": (5,),
    "(SY|HE)RK": (7, 10),
    "TR[SM]M": (9, 11),
}
_SOUND = "Reinstalling MKL changes nothing: it works, and refuses this input."


@dataclass(frozen=True)
class TransformRefused(Message):
    """MKL's FFT refuses its configuration."""


patterns.means(
    TransformRefused(),
    "dfti error",
    r"DFTI ERROR: (?:Inconsistent|Invalid) configuration",
    "RuntimeError: MKL FFT error: Intel MKL DFTI ERROR: Inconsistent configuration parameters",
)


@rule.on(ArgumentsRefused)
def not_finite(fact: ArgumentsRefused) -> Finding | None:
    if not (argument := _among(fact, _NOT_FINITE)):
        return None
    probe = "import numpy as n; print(n.linalg.lstsq(n.eye(3), n.ones(3), rcond=None)[0])"
    return rule.finding(
        fact,
        f"the matrix given to {argument.routine} holds NaN or infinity",
        evidence=[
            f"LAPACK blames {argument} when the data is not finite, or overflows while it is scaled",
            checks.python(fact.setup, probe, "works, so the library is sound"),
        ],
        fixes=[
            fix("test the inputs with numpy.isfinite(a).all() or torch.isfinite, and drop or repair the bad rows"),
            fix(
                "stop where NumPy first makes such a value; in training, look for a loss that diverges",
                fact.setup.export("PYTHONWARNINGS", "error::RuntimeWarning"),
            ),
        ],
        cautions=[_SOUND],
        likelihood=Likelihood.HIGH,
        variant="not-finite",
    )


@rule.on(ArgumentsRefused)
def wrong_size(fact: ArgumentsRefused) -> Finding:
    argument = _among(fact, _LEADING_DIMENSIONS)
    is_alone = len({refused.routine for refused in fact.arguments}) == 1
    routine = (argument or fact.arguments[0]).routine
    return rule.finding(
        fact,
        f"{routine} was given an empty array, or a leading dimension that does not fit the matrix",
        evidence=[
            f"{argument} is a leading dimension or work size, which must be at least 1 and cover the matrix"
            if argument
            else None,
            Evidence.check("only some inputs fail; if all do, the integer width (LP64 or ILP64) is the likelier cause"),
        ],
        fixes=[
            fix("print the shapes before the call, and skip empty inputs"),
            fix("in C or Fortran, pass the row count as leading dimension, or the column count if row-major"),
        ],
        cautions=[_SOUND],
        likelihood=Likelihood.MEDIUM if argument and is_alone else Likelihood.LOW,
    )


@rule.on(TransformRefused)
def wrong_transform(fact: TransformRefused) -> Finding:
    return rule.finding(
        fact,
        "MKL's FFT was given an empty array, or sizes or strides that it cannot take",
        evidence=[Evidence.check("a small, contiguous array of the same type works")],
        fixes=[
            fix("print the shape before the call; skip empty inputs, make it contiguous, or split a very large one")
        ],
        cautions=[_SOUND],
    )


def _among(fact: ArgumentsRefused, positions: dict[str, tuple[int, ...]]) -> Argument | None:
    for argument in fact.arguments:
        name = argument.routine.upper()
        position = argument.position - name.startswith(("CBLAS_", "LAPACKE_"))  # these take the layout first
        for routines, blamed in positions.items():
            if position in blamed and re.fullmatch(rf"(CBLAS_|LAPACKE_)?[SDCZ]({routines})_?", name):
                return argument
    return None
