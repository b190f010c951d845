"""A binary that was built for glibc is loaded on a musl system, such as Alpine.

musl says `Error relocating ...: symbol not found`, or cannot find `ld-linux-x86-64.so.2`. MKL and manylinux wheels
exist only for glibc.

Use a glibc image, such as Debian slim, or musllinux wheels. Compatibility shims and a link to the loader get further
and then crash.
"""

from mkldoctor.facts.load import LoadFailure, MissingLibrary, MissingSymbols
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import wording

rule = Rule(__name__)


@rule.on(MissingLibrary)
def needs_its_loader(fact: MissingLibrary) -> Finding | None:
    return _on_musl(fact, wording.wants(fact)) if fact.wants_glibc_on_musl else None


@rule.on(MissingSymbols)
def needs_its_functions(fact: MissingSymbols) -> Finding | None:
    return _on_musl(fact, fact.need) if fact.wants_glibc_on_musl and not fact.family else None


def _on_musl(fact: LoadFailure, need: str) -> Finding:
    return rule.finding(
        fact,
        f"{fact.headline}: {fact.needed_by[0].name} was built for glibc, and this system has musl",
        evidence=[need],
        fixes=[fix("use a glibc-based image such as Debian slim, or musllinux wheels, or build from source here")],
        likelihood=95,
    )
