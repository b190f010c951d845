"""A binary that was built for glibc is loaded on a musl system, such as Alpine.

musl says `Error relocating ...: symbol not found`, or cannot find `ld-linux-x86-64.so.2`. MKL and manylinux wheels
exist only for glibc.

Use a glibc image, such as Debian slim, or musllinux wheels. Compatibility shims and a link to the loader get further
and then crash.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.load.facts import LoadFailure, MissingLibrary, MissingSymbols
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.messages.missing_library import LibraryNotOpened
from mkldoctor.logs.messages.musl import NeedsGlibc
from mkldoctor.rules.evidence import load_evidence
from mkldoctor.text import listed

rule = Rule(__name__)
_USE_GLIBC = fix("use a glibc-based image such as Debian slim, or musllinux wheels, or build from source here")


@rule.on(MissingLibrary)
def needs_its_loader(fact: MissingLibrary) -> Finding | None:
    return _on_musl(fact, load_evidence.wants(fact)) if fact.wants_glibc_on_musl else None


@rule.on(MissingSymbols)
def needs_its_functions(fact: MissingSymbols) -> Finding | None:
    return _on_musl(fact, fact.need) if fact.wants_glibc_on_musl and not fact.family else None


@rule.on(NeedsGlibc)
def said_by_musl(fact: NeedsGlibc) -> Finding:
    return _maybe_on_musl(
        fact, f"it needs {listed(fact.lacking)}, which musl does not have", likelihood=Likelihood.HIGH
    )


@rule.on(LibraryNotOpened)
def missing_on_musl(fact: LibraryNotOpened) -> Finding | None:
    if not (fact.by_musl and fact.product):
        return None
    is_glibc_only = fact.product.family == "mkl" or fact.product.key in ("glibc", "intel-openmp")
    why = (
        f"{fact.product.title} exists only for glibc"
        if is_glibc_only
        else Evidence.check("other symbols fail once it is there")
    )
    return _maybe_on_musl(fact, why, likelihood=Likelihood.HIGH if is_glibc_only else Likelihood.LOW)


def _on_musl(fact: LoadFailure, need: str) -> Finding:
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.needed_by[0].name} was built for glibc, and this system has musl",
        evidence=[need],
        fixes=[_USE_GLIBC],
    )


def _maybe_on_musl(fact: LoadMessage, why: str, likelihood: Likelihood) -> Finding:
    return rule.finding(
        fact,
        f"{fact.who} was built for glibc, and this system has musl, as Alpine does",
        evidence=[why],
        fixes=[_USE_GLIBC],
        cautions=["gcompat, a glibc add-on or a link to the loader gets further, and then crashes."],
        likelihood=likelihood,
    )
