"""The BLAS or LAPACK that is linked has only the Fortran functions, not `cblas_*` or `LAPACKE_*`.

Several distributions ship those C interfaces as libraries of their own, even beside OpenBLAS.

Install the development package and add `-lcblas` or `-llapacke`. Installing without rebuilding changes nothing.
"""

from mkldoctor.facts.build import Unresolved
from mkldoctor.facts.messages import UndefinedReferences
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import kits, origins, unseen
from mkldoctor.rules.remedies.edits import adding, change

rule = Rule(__name__)
_PACKAGES = {
    "lapacke": {"conda": "liblapacke", "apt": "liblapacke-dev", "dnf": "lapack-devel", "apk": "lapack-dev"},
    "cblas": {"conda": "libcblas", "apt": "libopenblas-dev", "dnf": "blas-devel", "apk": "blas-dev"},
}


@rule.on(Unresolved)
def beside_another_blas(fact: Unresolved) -> Finding | None:
    linked = fact.link.of_family("blas")
    if fact.family != "blas" or not linked or fact.holders:
        return None
    name = _library_for(fact.symbols[0]) or "lapack"
    found = [
        change(fact.build, f"link {kit.title} too", kits.linking_kit(fact.build, fact.link, kit)) for kit in fact.kits
    ]
    return rule.finding(
        fact,
        f"{fact.link.headline}: {linked[0]} has no {fact.symbols[0]}, which is often in a separate lib{name}",
        evidence=[fact.need, *(f"✓ {kit.file(kit.main)} has it" for kit in fact.kits[:1])],
        fixes=found[:2] or [change(fact.build, f"link lib{name}, once it is installed", adding(f"-l{name}"))],
        likelihood=55,
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if fact.family != "blas" or not (name := _library_for(fact.symbols[0])):
        return None
    installs = unseen.install(fact.clues, _PACKAGES[name], system_first=True)
    return rule.finding(
        fact,
        f"the linked BLAS lacks the C interface: {fact.symbols[0]} is in lib{name}, which is shipped separately",
        evidence=[
            origins.undefined(fact),
            unseen.tell(f"ldconfig -p | grep lib{name}", "shows whether the separate library is installed"),
        ],
        fixes=[_and_link(install, name) for install in installs[:2]],
        likelihood=62 if name == "lapacke" else 45,
    )


def _and_link(install: Fix, name: str) -> Fix:
    flag = "-lopenblas" if "openblas" in install.summary else f"-l{name}"  # Debian has no libcblas of its own
    return fix(
        f"{install.summary}, link {flag} and rebuild", *install.actions, unseen.add_flags(f"-Wl,--no-as-needed {flag}")
    )


def _library_for(symbol: str) -> str | None:
    return {"LAPACKE": "lapacke", "cblas": "cblas"}.get(symbol.partition("_")[0])
