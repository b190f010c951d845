"""A variable that changes results or speed has another value than in GOOD.

These cap the instruction set, allow lower precision, switch oneDNN on or off, or say how threads are placed, how
they wait and how much stack they get. They are often set by a module or a profile on one machine only.

Give it the value that it has in GOOD.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import ChangedTuning

rule = Rule(__name__)


@rule.on(ChangedTuning)
def another_value(fact: ChangedTuning) -> Finding:
    return rule.finding(
        fact,
        f"{fact.bad.name} has other settings than {fact.good.name}: {differences.statement(fact.variable)}",
        fixes=[like_good.set_variables(fact, [fact.variable])],
    )
