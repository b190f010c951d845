"""MKL takes 64-bit integers from a caller that passes 32-bit ones, or the other way round.

MKL then reads sizes wrongly and says `Parameter N was incorrect on entry to DGEMM`, crashes, or computes wrong numbers.
The interface layer (`_lp64` or `_ilp64`, or `MKL_INTERFACE_LAYER` behind `libmkl_rt`) must match the way the caller was
compiled (`-DMKL_ILP64`, `-i8`). NumPy, SciPy and whatever loads `libblas.so.3` pass 32-bit integers.

Match the two, and set `MKL_INTERFACE_LAYER=ILP64` only for the one program that needs it.
"""

from mkldoctor.atlas import mkl
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.load.facts import InterfaceClash
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.blas_arguments import ArgumentsRefused
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(InterfaceClash)
def variable_against_caller(fact: InterfaceClash) -> Finding:
    value = fact.setup.variables.get("MKL_INTERFACE_LAYER", "ILP64")
    narrow = ",".join(mkl.layer_words(value)).replace("ILP64", "LP64")
    go_back = fix(
        "go back to 32-bit integers", fact.setup.export("MKL_INTERFACE_LAYER", None if narrow == "LP64" else narrow)
    )
    if fact.through_ctypes:
        return rule.finding(
            fact,
            f"{fact.who} may crash or miscompute: MKL_INTERFACE_LAYER={value} makes MKL take 64-bit integers",
            evidence=[f"it opens {fact.needed_by[0]} itself, and its code makes no provision for them"],
            fixes=[go_back],
            severity="warning",
            confidence="likely",
        )
    if not fact.certain:
        summary = f"MKL_INTERFACE_LAYER={value} is right for {fact.who} only if it was built for 64-bit integers"
        return rule.finding(fact, summary, evidence=[f"it loads {fact.needed_by[0]}"], severity="info")
    return rule.finding(
        fact,
        f"{fact.who} will crash or miscompute: MKL_INTERFACE_LAYER={value} makes MKL take 64-bit integers",
        evidence=[f"{fact.needed_by[0]} is called with 32-bit (LP64) integers"],
        fixes=[go_back],
    )


@rule.on(ArgumentsRefused)
def sizes_misread(fact: ArgumentsRefused) -> Finding:
    routines = list(dict.fromkeys(argument.routine for argument in fact.arguments))
    return rule.finding(
        fact,
        f"the caller of {listed(routines)} and the library disagree on the integer width: 32-bit LP64 or 64-bit ILP64",
        evidence=[
            f"refused: {listed([str(argument) for argument in fact.arguments])}",
            Evidence.check_by(
                "export MKL_VERBOSE=1", "prints lp64 or ilp64 and absurd sizes; small, finite problems fail too"
            ),
        ],
        fixes=[
            fix("link mkl_intel_ilp64 if it is compiled with -DMKL_ILP64 or -i8, and mkl_intel_lp64 if not; rebuild"),
            fix(
                "if it uses libmkl_rt with 32-bit integers, drop the override",
                fact.setup.export("MKL_INTERFACE_LAYER", None),
            ),
        ],
        cautions=["Do not export MKL_INTERFACE_LAYER=ILP64 for the whole shell: it breaks NumPy, R and most others."],
    )


@rule.on(ArgumentsRefused)
def captured_by_host(fact: ArgumentsRefused) -> Finding | None:
    if fact.clues.site:
        return None
    return rule.finding(
        fact,
        "a host such as MATLAB or Julia has loaded its own ILP64 MKL, which captures a plug-in's LP64 calls",
        evidence=[Evidence.check("the same code works in a program of its own")],
        fixes=[fix("link an LP64 BLAS statically into the plug-in, with -Wl,--exclude-libs,ALL -Wl,-Bsymbolic")],
        likelihood=Likelihood.HIGH if fact.clues.has(Clue.PLUG_IN_HOST) else Likelihood.LOW,
        variant="host",
    )
