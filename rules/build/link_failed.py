"""The line given to `mkldoctor link` failed, for a reason that no other rule knows.

Most often that is an ordinary mistake in the code or on the line, with no part for MKL, oneDNN or OpenMP in it. The
finding quotes the first errors.
"""

from mkldoctor.build.facts import FailedLink
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding

rule = Rule(__name__)


@rule.on(FailedLink)
def unexplained(fact: FailedLink) -> Finding:
    why = "that mkldoctor does not know" if fact.concerns_math else "that is not MKL, oneDNN or OpenMP"
    return rule.finding(fact, f"{fact.build.command[0]} {fact.outcome}, for a reason {why}", evidence=fact.said)
