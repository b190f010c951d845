"""A library that a program needs is nowhere on the machine.

The loader says `NAME: cannot open shared object file: No such file or directory`. mkldoctor has also looked off the
search path: in the package itself, the environment, `MKLROOT`, oneAPI, module and Spack prefixes, and the working
folder.

Install a release that has this very name. MKL's suffix names its generation, so a bare `install mkl` may bring another.
MKLML (`libmklml_intel.so`) and MKL-DNN 0.x are in no package of their own: they come with the framework or its build
tree.
"""

from mkldoctor.atlas.history import spans
from mkldoctor.atlas.products import HOST_SUPPLIED, product_of, stem
from mkldoctor.atlas.releases import Release, releases_with_file
from mkldoctor.facts.load import MissingLibrary
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import advice, pins, wording
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(MissingLibrary)
def nowhere(fact: MissingLibrary) -> Finding:
    name = fact.names[0]
    known = releases_with_file(name)
    product = product_of(name)
    from_host = HOST_SUPPLIED.fullmatch(stem(name))
    return rule.finding(
        fact,
        f"{fact.headline}: {listed(fact.names)}{f' ({product.title})' if product else ''} cannot be found",
        evidence=[
            wording.wants(fact),
            wording.looked_in(fact),
            f"{name} comes with {spans(known)}" if known else None,
            "The host's driver or MPI installation supplies it at run time." if from_host else None,
        ],
        fixes=_fixes(fact, product.key) if product else [],
        cautions=[advice.NO_GOMP_AS_IOMP] if name == "libiomp5.so" else [],
        likelihood=10,
    )


def _fixes(fact: MissingLibrary, product: str) -> list[Fix | None]:
    setup = fact.setup
    candidates = _matching_mkl_first(fact, pins.sufficient(product, fact.names, fact.symbols))
    fixes: list[Fix | None] = []
    if product in ("mkl", "onednn") or (product == "intel-openmp" and not setup.conda):
        fixes += pins.install_and_reach(setup, candidates, fact.needed_by)
        fixes += pins.install_beside(setup, candidates, fact.needed_by) if not setup.activate_script else []
    elif "-" not in fact.names[0].partition(".so")[0]:  # no package has a wheel's renamed copy
        fixes += pins.install_named(setup, product)
    if fact.opened_by_mkl and product.endswith("openmp"):
        fixes.append(fix("run MKL on one thread, with no OpenMP", setup.export("MKL_THREADING_LAYER", "SEQUENTIAL")))
    if not any(fixes):
        fixes.append(fix(f"install {fact.names[0]} from the build or package that {fact.needed_by[0].name} came with"))
    return fixes


def _matching_mkl_first(fact: MissingLibrary, candidates: list[Release]) -> list[Release]:
    """An OpenMP runtime of MKL's own year is the one that it was tested with."""
    year = (fact.needed_by[0].version or "")[:4] if fact.opened_by_mkl else ""
    return sorted(candidates, key=lambda release: not release.version.startswith(year))
