"""MKL takes another kernel than in GOOD, on the same kind of CPU.

`MKL_CBWR` and `MKL_ENABLE_INSTRUCTIONS` choose one. Where a kernel's file is gone, MKL falls back to the generic one
and says nothing. Speed and the last bits of results change.

Give the variable the value that it has in GOOD, or put the file back.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import ChangedKernel
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(ChangedKernel)
def another_kernel(fact: ChangedKernel) -> Finding:
    summary = (
        f"in {fact.bad.name}, MKL computes with {listed(fact.in_bad) or 'no kernel'}; "
        f"in {fact.good.name}, with {listed(fact.in_good)}"
    )
    return rule.finding(
        fact,
        summary,
        evidence=differences.reasons(fact),
        fixes=[like_good.undo(fact, cause) for cause in fact.causes],
    )
