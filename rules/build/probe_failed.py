"""mkldoctor's own small program failed with these libraries, for a reason that no other rule knows.

`flags` and `link` build it with your compiler and the line's math libraries, and run it. It holds none of your code, so
the fault lies with the libraries, their order or the shell's variables.

Try the flags that `mkldoctor flags --threads none` gives, which need the least, and give what the probe printed to
`mkldoctor explain`.

Under Open MPI, the `pdgemm` of some releases crashes on several ranks although the line is right. `flags` then refuses.
For `link` it is an error if the code calls it, and otherwise a notice.
"""

from mkldoctor.build.facts import FailedProbe
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.sections import PROBE_STEPS
from mkldoctor.text import listed

rule = Rule(__name__)
_LEAST = fix("try the flags that need the least, from `mkldoctor flags --threads none`")
_ANOTHER_PAIR = fix("use a newer MKL or another MPI: not every release's ScaLAPACK works with every MPI")
_WIDER = fix(
    "if the code can use 64-bit integers, try `mkldoctor flags --int 64`: those layers hold Open MPI's handles"
)


@rule.on(FailedProbe)
def unexplained(fact: FailedProbe) -> Finding:
    probe = fact.probe
    if probe.failed == "pdgemm":
        return _in_pdgemm(fact)
    if probe.outcome != "wrong":
        summary = f"a test program with MKL's flags was {probe.outcome}: {probe.reason}"
    else:
        step = f" in {PROBE_STEPS[probe.failed]}" if probe.failed else ""
        summary = f"a test program on these libraries {probe.reason}{step}"
    passed = [PROBE_STEPS[step] for step in probe.passed]
    return rule.finding(
        fact,
        summary,
        evidence=[*probe.said, f"right: {listed(passed, limit=len(passed))}" if passed else None],
        fixes=[_ANOTHER_PAIR if probe.failed == "blacs" else _LEAST],
    )


def _in_pdgemm(fact: FailedProbe) -> Finding:
    is_for_flags = fact.calls_pdgemm is None
    return rule.finding(
        fact,
        f"this MKL's pdgemm fails with this MPI, although its BLACS works: a test program {fact.probe.reason}",
        evidence=[
            *fact.probe.said,
            "The code calls it or its kin."
            if fact.calls_pdgemm
            else "It matters if the code calls it or its kin, also through another ScaLAPACK routine.",
            "For code that does not, `--no-probe` gives the flags all the same." if is_for_flags else None,
        ],
        fixes=[_ANOTHER_PAIR, _WIDER],
        severity="error" if fact.calls_pdgemm or is_for_flags else "info",
    )
