"""The library is loaded and nothing switches it off, but the program never called the kernel.

A framework hands only some operators, types and sizes to oneDNN: MXNet's `dot` and PyTorch's float32 `matmul` go to
BLAS. MKL logs BLAS, LAPACK and FFT calls, but not its vector math or random numbers; oneDNN logs `dnnl_sgemm` only from
2.7.

Nothing is broken. Use an operator that the library covers, or expect what did run.
"""

from mkldoctor.atlas.framework_switches import SWITCHES
from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.facts import UnmetExpectation
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(UnmetExpectation)
def never_reached(fact: UnmetExpectation) -> Finding | None:
    if not fact.is_loaded or fact.capture_gap:
        return None
    wanted = fact.wanted
    ran = list(dict.fromkeys(kernel.name for kernel in fact.usage.kernels)) if fact.usage else []
    cause = f"it ran only {listed(ran, limit=8)}" if ran else "it is there, but no operation of the program called it"
    return rule.finding(
        fact,
        f"{wanted.unmet}: {cause}",
        evidence=[*fact.where_loaded, *(_onednn_covers(fact) if wanted.library == "onednn" else _mkl_covers(fact))],
        fixes=[
            fix(f"use an operation that goes to {wanted.title}; the installation is in order"),
            fix(f"expect {wanted.library}:{ran[0]}, if that is what you meant") if ran else None,
        ],
    )


def _onednn_covers(fact: UnmetExpectation) -> list[str]:
    switches = [SWITCHES[module] for module in fact.context.frameworks]
    if switches:
        return [f"{FRAMEWORKS[switch.module].title} uses it for {switch.operators}." for switch in switches]
    return [] if fact.usage else ["Before 2.7, oneDNN logs primitives only, and not calls of its sgemm."]


def _mkl_covers(fact: UnmetExpectation) -> list[str]:
    others = [f"What is linked to {blas.library} computes there." for blas in fact.other_blas[:1]]
    return [*others, "MKL logs BLAS, LAPACK and FFT calls, but not vector math or random numbers."]
