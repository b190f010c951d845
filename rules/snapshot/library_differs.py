"""A math library is of another release or build than in GOOD, or is not there.

Another release of MKL, oneDNN or a BLAS changes speed and the last bits of results. A file that is replaced or gone
may also break code that opens it by a name that `check` cannot see. An OpenMP runtime that an installer has updated is
only counted.

Install the release that GOOD has, put the file back, or take away what brings in the other copy.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import ChangedLibrary

rule = Rule(__name__)


@rule.on(ChangedLibrary)
def another_copy(fact: ChangedLibrary) -> Finding:
    return rule.finding(
        fact,
        f"{fact.bad.name} differs from {fact.good.name} in a math library: {differences.statement(fact.cause)}",
        evidence=[
            *differences.both_copies(fact, fact.cause),
            f"it is used by {differences.users(fact.importers)}" if fact.importers else None,
        ],
        fixes=[like_good.undo(fact, fact.cause)],
    )
