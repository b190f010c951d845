"""A package takes the path of a library from a variable, and the file is not there.

The variable is left over from an install that was moved, upgraded or removed. A path is opened as it stands, so neither
an install nor the library path helps.

Unset the variable, so that the package looks for the library itself.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Likelihood, fix
from mkldoctor.load.facts import MissingLibrary

rule = Rule(__name__)


@rule.on(MissingLibrary)
def leads_nowhere(fact: MissingLibrary) -> Finding | None:
    if not fact.given_by:
        return None
    name, path = fact.given_by
    return rule.finding(
        fact,
        f"{fact.headline}: {name} makes it open {path}, which is not there",
        evidence=[f"{fact.requesters} reads {name}"],
        fixes=[fix(f"unset {name}", fact.setup.export(name, None))],
        likelihood=Likelihood.HIGH,
        subject=name,
    )
