"""A process under `run` crashed inside MKL, oneDNN, a BLAS or OpenMP, and its libraries do not clash.

These libraries trust their arguments, so a null pointer, an array that is too small, a wrong leading dimension or an
integer of the wrong width faults in their code and not in the caller's. A bug of the library itself is far rarer.

Check the call that the finding names.
"""

from mkldoctor.atlas import mkl
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, Likelihood, fix
from mkldoctor.rules.evidence.crash_evidence import source_line, what_happened
from mkldoctor.runtime.crashes.facts import Crash

rule = Rule(__name__)


@rule.on(Crash)
def in_library(fact: Crash) -> Finding | None:
    if not fact.culprit.family:
        return None
    title = fact.library.title if fact.library and fact.library.product else str(fact.culprit)
    call = fact.math_call
    caller = call.caller if call else next((frame for frame in fact.stack if frame.is_application), None)
    entry = f" in {call.entry.function}" if call and call.entry.function else ""
    called = f", called from {caller}" if caller else ""
    return rule.finding(
        fact,
        f"{fact.who} crashed inside {title}{entry}{called}: {what_happened(fact)}",
        evidence=[
            "It trusts its arguments, so the caller's are the likeliest cause." if call else None,
            source_line(fact, caller) if caller else None,
        ],
        fixes=_for_the_caller(fact) if call else [fix("read what it printed last, and check what its caller passes")],
        likelihood=Likelihood.LOW,
        confidence="likely",
    )


def _for_the_caller(fact: Crash) -> list[Fix | None]:
    if fact.returns_complex_number and any(map(mkl.is_for_intel_fortran, fact.loaded)):
        return [fix("pass a pointer to the result as the first argument, as this layer expects, or use cblas_*_sub")]
    if fact.is_near_null:
        return [fix("check that call for a null pointer, or for a number where a pointer to one is expected")]
    sizes = fix("check that call's sizes and leading dimensions against the arrays that it passes")
    layer = next((path.rpartition("/")[2] for path in fact.loaded if mkl.layer_kind(path) == "interface"), None)
    if not layer or fact.culprit.family != "mkl":
        return [sizes]
    if mkl.is_ilp64(layer):
        width = (
            f"{layer} takes 64-bit integers: link the lp64 layer, or compile with -DMKL_ILP64 or -fdefault-integer-8"
        )
        return [fix(width).then(sizes, "; if they match already, ")]
    return [sizes.extended(f"; {layer} takes 32-bit integers, so code that is compiled for 64-bit ones needs ilp64")]
