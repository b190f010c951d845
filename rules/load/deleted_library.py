"""A package is installed, but a library that belongs to it is gone, or a link to it dangles.

Files go missing when an image is slimmed by hand, or when pip installs a package over conda's and later removes it,
taking conda's files along. The installer's records still list them, so a plain install does nothing.

Reinstall that one package by force.
"""

from mkldoctor.atlas.packages import MKL
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Likelihood, fix
from mkldoctor.load.facts import MissingLibrary
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.missing_library import LibraryNotOpened
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad
from mkldoctor.rules.evidence import checks, load_evidence
from mkldoctor.rules.fixes import installs

rule = Rule(__name__)


@rule.on(MissingLibrary)
def gone(fact: MissingLibrary) -> Finding | None:
    if not fact.lost:
        return None
    path, owner = fact.lost
    return rule.finding(
        fact,
        f"{fact.headline}: {path}, which {owner} installed, is gone",
        evidence=[load_evidence.wants(fact) if fact.needed_by[0].path != path else None],
        fixes=[installs.reinstall(owner)],
    )


@rule.on(LibraryNotOpened)
def private_copy_gone(fact: LibraryNotOpened) -> Finding | None:
    if not (fact.is_renamed and fact.product):
        return None
    return rule.finding(
        fact,
        f"{fact.soname} is a wheel's private copy of {fact.product.title}, and it is gone from the wheel's .libs "
        "folder",
        evidence=[
            "No other package has this name. Copying or bundling a package without its .libs folder loses it.",
            checks.find(fact.soname, "prints nothing"),
        ],
        fixes=[
            installs.reinstall(installs.owner_of_module(fact.setup, fact.package, as_wheel=True), installs.ONLY_WHEELS)
            or fix("reinstall the wheel by force, or copy its .libs folder along with it")
        ],
        likelihood=Likelihood.HIGH,
    )


@rule.on(MklCannotLoad)
def part_of_mkl_gone(fact: MklCannotLoad) -> Finding | None:
    if not fact.names or not (fact.wants_kernel or fact.wants_layer) or fact.clues.has(Clue.BUNDLE):
        return None
    return rule.finding(
        fact,
        f"the MKL installation is incomplete: {fact.names[0]} was deleted, or lost when pip and conda both installed "
        "mkl",
        evidence=[checks.find("libmkl_*", f"lists other parts of MKL, but not {fact.names[0]}")],
        fixes=[installs.reinstall(installs.guessed_owner(fact.setup, MKL))],
        cautions=["`conda update --all` changes every package for the sake of one."],
        likelihood=Likelihood.LOW,
    )
