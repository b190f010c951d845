"""The program calls a function that only MKL has, but it is linked to another BLAS, or to none.

`cblas_gemm_s8u8s32` and the packed GEMMs look like CBLAS and are MKL's own extensions. A shared library links without
complaint when they are missing, so a build with `-DUSE_MKL` and no `-lmkl_rt` fails only when it is loaded.

Link MKL (`-lmkl_rt`), or rebuild without the switch that turns those calls on.
"""

from mkldoctor.actions.lookups import FolderOf
from mkldoctor.atlas import mkl
from mkldoctor.atlas.glossary import describe_symbol
from mkldoctor.atlas.packages import CONDA_MKL_BLAS
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.atlas.symbols import lost_c_linkage
from mkldoctor.discovery.facts import Library
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.load.facts import MissingSymbols
from mkldoctor.logs.messages.missing_symbol import SymbolNotFound
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import checks
from mkldoctor.rules.fixes import installs, relink, variables

rule = Rule(__name__)


@rule.on(MissingSymbols)
def without_mkl(fact: MissingSymbols) -> Finding | None:
    if fact.family != "mkl" or fact.loaded or fact.in_mkl_layer:
        return None
    others = [library for library in fact.linked if library.product and library.product.family == "blas"]
    replaced = [
        name
        for file in fact.needed_by
        for name in file.needed
        if (product := product_of(name)) and product.family == "blas"
    ]
    instead = f"it is linked to {others[0].title}" if others else "no MKL is linked"
    return rule.finding(
        fact,
        f"{fact.headline}: only MKL has {fact.lacking[0]}, and {instead}",
        evidence=[
            fact.need,
            *(Evidence.wrong(f"{library} is loaded") for library in others),
            *(Evidence.right(f"{library} has it") for library in fact.providers),
        ],
        fixes=[
            *(
                relink.link_to(fact.setup, fact.needed_by, provider, old)
                for provider in fact.providers
                for old in (replaced, ())
            ),
            None if fact.providers else _install_and_link(fact, replaced),
            fix("rebuild with -lmkl_rt on the link line, or without -DUSE_MKL"),
        ],
        cautions=[cautions.NO_OTHER_BLAS],
    )


@rule.on(SymbolNotFound)
def said_to_be_undefined(fact: SymbolNotFound) -> Finding | None:
    if fact.family != "mkl" or fact.in_mkl_layer or fact.symbol.startswith("iJIT_") or lost_c_linkage(fact.symbol):
        return None
    library = variables.nearest(fact, "libmkl_rt.so*")
    link = variables.add_link_flags("-Wl,--no-as-needed ", library, " -Wl,-rpath,", FolderOf(library))
    return rule.finding(
        fact,
        f"only MKL has {fact.symbol}, and {fact.who} is not linked to MKL",
        evidence=[
            describe_symbol(fact.symbol, "mkl"),
            checks.loaded_copies(fact, "mkl|blas", "shows no MKL; if it shows one, that one is too old"),
        ],
        fixes=[
            fix(f"rebuild {fact.who} with -lmkl_rt, after this", link),
            installs.with_conda(fact.setup, "if OpenBLAS took MKL's place, install MKL again", CONDA_MKL_BLAS),
            fix("rebuild without -DUSE_MKL or oneDNN's MKL switch, which turn these calls on"),
        ],
        cautions=[cautions.NO_OTHER_BLAS],
    )


def _install_and_link(fact: MissingSymbols, replaced: list[str]) -> Fix | None:
    installer = fact.setup.installer
    registry = installer.registry if installer else ""
    for release in (
        offered for offered in installs.sufficient("mkl", symbols=fact.lacking) if registry in offered.pins
    ):
        install = installs.pin(fact.setup, [release])
        name = next(name for name in release.files if stem(name) == mkl.RT)
        dispatcher = Library(f"{fact.setup.library_folder}/{name}")
        if not (install and install.actions):
            continue
        linked = relink.link_to(fact.setup, fact.needed_by, dispatcher, replaced, install.actions)
        return linked and linked.introduced(f"install {release} and ")
    return None
