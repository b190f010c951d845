"""The same package computes on another BLAS than in GOOD.

Both run, but speed and the last bits of results differ. In conda the build of `libblas` decides, and any install may
switch it while MKL stays installed. Elsewhere a preload, the library path or another build of the package does.

Install the build that GOOD has, or take away what brings in the other library.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import ChangedBlas
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(ChangedBlas)
def another_blas(fact: ChangedBlas) -> Finding:
    summary = (
        f"in {fact.bad.name}, the BLAS of {differences.users(fact.importers)} is {listed(fact.in_bad) or 'its own'}; "
        f"in {fact.good.name} it is {listed(fact.in_good)}"
    )
    return rule.finding(
        fact,
        summary,
        evidence=differences.reasons(fact),
        fixes=[like_good.undo(fact, cause) for cause in fact.causes],
    )
