"""The program uses a function that came after the installed release.

It was built with newer headers than the library that it meets: MKL's integer GEMM came in 2018, its packed form in
2019.1, and half-precision GEMM in 2024.

Install a release of the same generation that has the function.
"""

from mkldoctor.atlas.history import presence
from mkldoctor.facts.load import MissingSymbols
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import pins, wording

rule = Rule(__name__)


@rule.on(MissingSymbols)
def older_than_the_symbol(fact: MissingSymbols) -> Finding | None:
    loaded = fact.loaded
    if not (loaded and loaded.product and loaded.version):
        return None
    known = presence(fact.lacking[0], loaded.product.key)
    if not (known and known.came_after(loaded.version)):
        return None
    # The oldest that will do is the smallest step.
    candidates = pins.sufficient(loaded.product.key, [loaded.name], fact.lacking)[::-1]
    return rule.finding(
        fact,
        f"{fact.headline}: {loaded.title} is too old to have {fact.lacking[0]}",
        evidence=[fact.need, wording.winner(fact), wording.history(fact)],
        fixes=[
            *pins.install_and_reach(fact.setup, candidates, fact.needed_by, loaded),
            *pins.install_beside(fact.setup, candidates, fact.needed_by),
            fix(
                f"use {known.having[0]} or later, or rebuild {fact.needed_by[0].name} with the headers of "
                f"{loaded.title}"
            ),
        ],
        likelihood=70,
    )
