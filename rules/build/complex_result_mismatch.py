"""The code takes the result of `zdotc` or its kin in one way, and MKL's interface layer returns it in another.

gfortran takes a complex result from registers. Intel Fortran, `gfortran -ff2c` and C code that follows `mkl_blas.h`
pass a hidden first argument for it. `mkl_gf_lp64` does the first; `mkl_intel_lp64`, and `libmkl_rt` by default, the
second. A mismatch links cleanly, and `cdotc`, `cdotu`, `zdotc` and `zdotu` crash or give garbage. Every other call
works.

Link the interface layer that matches the caller. Which compiler runs the link does not matter.
"""

import posixpath

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MathLink
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import change_or_advise

rule = Rule(__name__)
_WAYS = {True: "in registers, as gfortran does", False: "through a hidden argument, as Intel Fortran does"}


@rule.on(MathLink)
def against_the_layer(fact: MathLink) -> Finding | None:
    call, library = fact.link.callers.complex_call, fact.link.interface
    if not (call and library and fact.interface_layer) or library in fact.dropped:
        return None
    if call.in_registers != mkl.is_for_intel_fortran(fact.interface_layer):
        return None
    right = mkl.interface_layer(gfortran=call.in_registers, ilp64=mkl.is_ilp64(fact.interface_layer))
    finding = rule.finding(
        fact,
        f"{fact.link.name} {'may' if call.condition else 'will'} crash or miscompute at {call.symbol}: "
        f"{library.stem[3:]} returns a complex result in another way than {posixpath.basename(call.source)} takes it",
        evidence=[
            f"{call.source} takes it {_WAYS[call.in_registers]}",
            f"{fact.interface_layer} returns it {_WAYS[not call.in_registers]}",
        ],
        fixes=[change_or_advise(fact.build, f"link {right[3:]}", sdks.with_interface(fact, right))],
        subject="complex result",
    )
    return build_evidence.on_condition(finding, call.condition)
