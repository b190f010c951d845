"""MKL takes 64-bit integers from a caller that passes 32-bit ones, or the other way round.

MKL then reads sizes wrongly and says `Parameter N was incorrect on entry to DGEMM`, crashes, or computes wrong numbers.
The interface layer (`_lp64` or `_ilp64`, or `MKL_INTERFACE_LAYER` behind `libmkl_rt`) must match the way the caller was
compiled (`-DMKL_ILP64`, `-i8`). NumPy, SciPy and whatever loads `libblas.so.3` pass 32-bit integers.

Match the two, and set `MKL_INTERFACE_LAYER=ILP64` only for the one program that needs it.
"""

from mkldoctor.facts.process import InterfaceClash
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule

rule = Rule(__name__)


@rule.on(InterfaceClash)
def variable_against_caller(fact: InterfaceClash) -> Finding:
    value = fact.setup.variables.get("MKL_INTERFACE_LAYER", "ILP64")
    narrow = value.upper().replace("ILP64", "LP64")
    return rule.finding(
        fact,
        f"{fact.who} will crash or miscompute: MKL_INTERFACE_LAYER={value} makes MKL take 64-bit integers",
        evidence=[f"{fact.needed_by[0]} is called with 32-bit (LP64) integers"],
        fixes=[
            fix(
                "go back to 32-bit integers",
                fact.setup.export("MKL_INTERFACE_LAYER", None if narrow == "LP64" else narrow),
            )
        ],
    )
