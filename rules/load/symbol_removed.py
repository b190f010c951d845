"""The installed release no longer has a function that the program was built against.

MKL-DNN 1.0 and oneDNN 3.0 each dropped much of the API before them, and MKL 2024.1 stopped exporting the VTune hooks
(`iJIT_NotifyEvent`) that PyTorch's conda builds took from it.

Pin the last release that has the function, or move to a build of the program made for the new one. Upgrading the
library further cannot help.
"""

from mkldoctor.atlas.history import presence
from mkldoctor.facts.load import MissingSymbols
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import pins, wording

rule = Rule(__name__)


@rule.on(MissingSymbols)
def newer_than_the_symbol(fact: MissingSymbols) -> Finding | None:
    loaded = fact.loaded
    if not (loaded and loaded.product and loaded.version):
        return None
    known = presence(fact.lacking[0], loaded.product.key)
    if not (known and known.went_before(loaded.version)):
        return None
    candidates = pins.sufficient(loaded.product.key, [loaded.name], fact.lacking)
    return rule.finding(
        fact,
        f"{fact.headline}: {loaded.title} no longer has {fact.lacking[0]}",
        evidence=[fact.need, wording.winner(fact), wording.history(fact)],
        fixes=[
            *pins.install_and_reach(fact.setup, candidates, fact.needed_by, loaded),
            *pins.install_beside(fact.setup, candidates, fact.needed_by),
            fix(
                f"rebuild or upgrade {fact.needed_by[0].name} for {loaded.title}, or give it the copy it was built with"
            ),
        ],
        likelihood=70,
    )
