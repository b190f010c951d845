"""The library is installed, but in another generation than the program was built for.

The number after `.so` changes when the interface does. MKL has no number up to 2020, `.1` in 2021, `.2` from 2022 to
2025 and `.3` from 2026; oneDNN's follows its major version. A requirement with no upper bound lets the installer cross
from one to the next.

Pin the generation that the program needs, or get a build of the program for the one that is installed.
"""

from mkldoctor.atlas.products import stem
from mkldoctor.atlas.releases import releases_with_file
from mkldoctor.atlas.symbol_history import spans
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.load.facts import MissingLibrary
from mkldoctor.logs.messages.missing_library import LibraryNotOpened
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs, search_path

rule = Rule(__name__)


@rule.on(MissingLibrary)
def other_generation(fact: MissingLibrary) -> Finding | None:
    if not fact.generations:
        return None
    name, present, setup = fact.names[0], fact.generations[0], fact.setup
    known = releases_with_file(name)
    candidates = installs.sufficient(known[0].product, fact.names, fact.symbols) if known else []
    return rule.finding(
        fact,
        f"{fact.headline}: it needs {name}, but what is installed is {present.name}"
        + (f" ({present.title})" if present.product else ""),
        evidence=[
            load_evidence.wants(fact),
            Evidence.wrong(f"{present}, from {present.owner}" if present.owner else str(present)),
            f"{name} comes with {spans(known)}" if known else None,
        ],
        fixes=[
            *installs.install_and_reach(setup, candidates, fact.needed_by, present),
            *(option for copy in fact.elsewhere for option in search_path.reach(setup, fact.needed_by, copy.folder)),
            *installs.install_beside(setup, candidates, fact.needed_by),
            fix(f"rebuild or upgrade {fact.needed_by[0].name} for {present.title}"),
        ],
        cautions=[cautions.NO_SONAME_LINK],
        # An upgrade is the cause only where the loader would have found the old one in the same place.
        likelihood=Likelihood.MEDIUM if present.folder in fact.searched and present.owner else Likelihood.LOW,
    )


@rule.on(LibraryNotOpened)
def said_to_be_missing(fact: LibraryNotOpened) -> Finding | None:
    product, name = fact.product, fact.soname
    if not (product and product.key in ("mkl", "onednn")) or fact.is_renamed:
        return None
    known = releases_with_file(name)
    # An installer crosses generations; a program that was built by hand has more often lost its path.
    is_managed = fact.setup.conda or (not fact.file and name.endswith((".so.1", ".so.3")))
    return rule.finding(
        fact,
        f"{fact.who} needs {name}, from {spans(known) or 'one generation'}, and another generation is installed",
        evidence=[
            checks.find(
                f"{stem(name)}.so*",
                "shows only other suffixes; if this very name is there, its folder is missing from the library path",
            )
        ],
        fixes=[
            *installs.pins(fact.setup, known[::-1], conda_first=True),
            fix(f"upgrade or rebuild {fact.who} for the {product.title} that is installed"),
        ],
        cautions=[cautions.NO_SONAME_LINK],
        likelihood=Likelihood.MEDIUM if product.key == "mkl" and is_managed else Likelihood.LOW,
    )
