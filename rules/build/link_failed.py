"""The line given to `mkldoctor link` failed, for a reason that no other rule knows.

Most often that is an ordinary mistake in the code or on the line, with no part for MKL, oneDNN or OpenMP in it. The
finding quotes the first errors.
"""

from mkldoctor.facts.build import FailedCommand
from mkldoctor.finding import Finding
from mkldoctor.rules import Rule

rule = Rule(__name__)


@rule.on(FailedCommand)
def unexplained(fact: FailedCommand) -> Finding:
    why = "that mkldoctor does not know" if fact.concerns_math else "that is not MKL, oneDNN or OpenMP"
    return rule.finding(fact, f"{fact.build.command[0]} {fact.outcome}, for a reason {why}", evidence=fact.said)
