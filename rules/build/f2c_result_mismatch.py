"""The code is compiled with `-ff2c`, and calls a BLAS or LAPACK function that returns a `REAL`.

Under `-ff2c`, gfortran expects `sdot`, `snrm2`, `sasum` and their like to return a double. MKL and OpenBLAS return a
single-precision number, so the line links cleanly and the value is garbage.

Compile without `-ff2c`. Code that also calls `zdotc` then needs MKL's layer for gfortran.
"""

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MathLink
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change_or_advise

rule = Rule(__name__)


@rule.on(MathLink)
def real_as_double(fact: MathLink) -> Finding | None:
    link, call = fact.link, fact.link.callers.f2c_call
    library = link.interface or next((one for one in link.of_family("blas") if "openblas" in one.stem), None)
    if not (call and library):
        return None
    edit: BuildEdit | None = BuildEdit(swaps={"-ff2c": ()})
    if edit and link.callers.complex_call and mkl.is_for_intel_fortran(layer := fact.interface_layer or ""):
        relayered = sdks.with_interface(fact, mkl.interface_layer(gfortran=True, ilp64=mkl.is_ilp64(layer)))
        edit = edit + relayered if relayered else None
    finding = rule.finding(
        fact,
        f"{link.name} {'may' if call.condition else 'will'} get a wrong number from {call.symbol}: "
        "it is compiled with -ff2c",
        evidence=[f"{call.source} takes the result as a double, and {library.stem} returns a float"],
        fixes=[change_or_advise(fact.build, "compile without -ff2c", edit)],
        subject="real result",
    )
    return build_evidence.on_condition(finding, call.condition)
