"""A framework computed wrong numbers in the smoke test.

`check --smoke` compares a small network's output and gradients, or NumPy's matrix products, with a reference in plain
Python, and allows 2% of the largest value. Rounding stays far below that. The usual causes are a preloaded library,
64-bit MKL integers under a caller that passes 32-bit ones, two OpenMP runtimes, or a faulty kernel for this CPU.

Remove one suspect at a time, and run the test again.
"""

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.facts import WrongResult

rule = Rule(__name__)
_SUSPECTS = ("LD_PRELOAD", "MKL_INTERFACE_LAYER", "KMP_DUPLICATE_LIB_OK")


@rule.on(WrongResult)
def off_the_reference(fact: WrongResult) -> Finding:
    setup = fact.context.setup
    suspects = [name for name in _SUSPECTS if setup.variables.get(name)]
    return rule.finding(
        fact,
        f"{FRAMEWORKS[fact.module].title} computes wrong results",
        evidence=[
            f"{fact.quantity} has {fact.got:.6g} where {fact.expected:.6g} is right",
            *(f"{name}={setup.variables[name]} is set" for name in suspects),
        ],
        fixes=[
            *(fix(f"do without {name}", setup.export(name, None)) for name in suspects),
            fix("look for libraries that clash", Diagnostic(("mkldoctor", "check", "--import", fact.module))),
            fix("try oneDNN's older kernels", setup.export("DNNL_MAX_CPU_ISA", "AVX2")) if fact.used_onednn else None,
        ],
    )
