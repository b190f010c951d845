"""The snapshot that was taken for GOOD has an error itself.

An error that both have is no difference, so `diff` does not fail for it. One that only GOOD has may mean that the two
were given the wrong way round, or that most nodes are broken and the odd ones work.

Run `mkldoctor check` there, or name a working one first: `mkldoctor diff GOOD BAD`.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.snapshot.facts import FailingReference

rule = Rule(__name__)


@rule.on(FailingReference)
def has_an_error(fact: FailingReference) -> Finding:
    good, bad = fact.good.name, fact.bad.name
    who = f"both {good} and {bad} report" if fact.is_shared else f"it is {good}, and not {bad}, that reports"
    return rule.finding(fact, f"{who} error[{fact.finding.rule}]: {fact.finding.text[0]}", severity="info")
