"""A command under `run`, or a smoke test, failed with no message that points to MKL, oneDNN or OpenMP.

The output of a child that fails goes through `explain`. This finding remains when nothing in it is recognised, so the
cause most likely lies in the program itself.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.facts import FailedCommand

rule = Rule(__name__)


@rule.on(FailedCommand)
def unexplained(fact: FailedCommand) -> Finding:
    return rule.finding(
        fact,
        f"{fact.what} {fact.outcome}",
        evidence=[*fact.last_lines, "Nothing in its output is a known error of MKL, oneDNN or OpenMP."],
        fixes=[fix("give it more time with --timeout, if it is merely slow") if fact.timed_out else None],
    )
