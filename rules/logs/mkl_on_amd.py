"""MKL runs its generic code, because the CPU is not Intel's.

There is no error. A profile shows `libmkl_def`, and `MKL_VERBOSE=1` says `Intel(R) Architecture processors` in place of
an instruction set. MKL chooses its kernels by vendor; recent releases have Zen kernels for some routines. CTranslate2
avoids MKL on AMD by design.

Measure it against OpenBLAS or BLIS with `mkldoctor bench`, and keep the faster.
"""

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.unused_backend import SlowPathSign

rule = Rule(__name__)


@rule.on(SlowPathSign)
def generic_kernels(fact: SlowPathSign) -> Finding | None:
    if fact.sign != "generic kernels":
        return None
    return rule.finding(
        fact,
        "MKL runs its generic kernels, as it does on AMD and other non-Intel CPUs; results are right but may be slow",
        evidence=[
            Evidence.check_by(
                "grep -m1 vendor_id /proc/cpuinfo", "prints AuthenticAMD; on Intel, libmkl_avx2 may be missing"
            ),
            "Overriding mkl_serv_intel_cpu_true is unsupported, and does not work with every release.",
        ],
        fixes=[
            fix(
                "measure MKL against OpenBLAS and BLIS on this CPU, and keep the faster",
                Diagnostic(("mkldoctor", "bench")),
            ),
            fix("upgrade to a newer MKL, which has Zen kernels for more routines"),
        ],
        cautions=["MKL_DEBUG_CPU_TYPE=5 has done nothing since MKL 2020.1."],
        severity="info" if fact.in_banner else None,
    )


@rule.on(SlowPathSign)
def passed_over(fact: SlowPathSign) -> Finding | None:
    if fact.sign != "mkl not chosen":
        return None
    is_intel = fact.clues.has(Clue.INTEL_CPU)
    return rule.finding(
        fact,
        "CTranslate2 does not use MKL: CT2_USE_MKL=0 is set, or this build was compiled without it"
        if is_intel
        else "CTranslate2 leaves MKL out on AMD and other non-Intel CPUs by design: this is not an error",
        evidence=["It uses another back end, such as oneDNN or OpenBLAS, which is usually faster on AMD."],
        fixes=[fix("to compare the two, force MKL", fact.setup.export("CT2_USE_MKL", "1"))],
        severity="info",
    )
