"""A package that uses a math library in GOOD is not installed in BAD.

`check` finds nothing wrong with what is not there, but a program that imports the package fails.

Install the release that GOOD has, if the program needs it.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import MissingImporter

rule = Rule(__name__)


@rule.on(MissingImporter)
def not_installed(fact: MissingImporter) -> Finding:
    return rule.finding(
        fact,
        f"{fact.bad.name} cannot import {fact.importer}: it lacks {fact.cause.good}, which {fact.good.name} has",
        fixes=[like_good.undo(fact, fact.cause)],
    )
