"""A package is installed, but a library that belongs to it is gone, or a link to it dangles.

Files go missing when an image is slimmed by hand, or when pip installs a package over conda's and later removes it,
taking conda's files along. The installer's records still list them, so a plain install does nothing.

Reinstall that one package by force.
"""

from mkldoctor.facts.load import MissingLibrary
from mkldoctor.finding import Finding
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import pins, wording

rule = Rule(__name__)


@rule.on(MissingLibrary)
def gone(fact: MissingLibrary) -> Finding | None:
    if not fact.lost:
        return None
    path, owner = fact.lost
    return rule.finding(
        fact,
        f"{fact.headline}: {path}, which {owner} installed, is gone",
        evidence=[wording.wants(fact)],
        fixes=[pins.reinstall(owner)],
        likelihood=90,
    )
