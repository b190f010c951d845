"""One of MKL's three layers is not loaded.

Unless a program links `libmkl_rt`, it needs an interface layer (`libmkl_intel_lp64`), a threading layer
(`libmkl_sequential`, `libmkl_gnu_thread` or `libmkl_intel_thread`) and `libmkl_core`. They do not declare each other,
so one that was left out, or dropped by `--as-needed`, shows only as an undefined `mkl_` symbol.

Link `libmkl_rt` instead, or all three after `-Wl,--no-as-needed`.
"""

from mkldoctor.atlas import mkl
from mkldoctor.atlas.releases import libraries_with_symbol
from mkldoctor.discovery.facts import Library
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.load.facts import MissingSymbols
from mkldoctor.logs.messages.missing_symbol import SymbolNotFound
from mkldoctor.rules.fixes import relink, search_path
from mkldoctor.text import listed

rule = Rule(__name__)
_REBUILD = fix("rebuild with -lmkl_rt, or with all three layers after -Wl,--no-as-needed")


@rule.on(MissingSymbols)
def incomplete(fact: MissingSymbols) -> Finding | None:
    if not fact.in_mkl_layer or fact.family == "openmp":
        return None
    layer = fact.needed_by[0]
    present = {mkl.layer_kind(library.real_path) for library in fact.linked}
    absent = [name for name in reversed(mkl.PLAIN_LAYERS) if mkl.layer_kind(name) not in present]
    if not absent:
        return None
    names = [mkl.sibling(layer.name, name) for name in absent]
    preloads = list(filter(mkl.is_part, search_path.preloads(fact.setup)))
    return rule.finding(
        fact,
        f"{fact.headline}: {layer.name} is loaded without the rest of MKL's layers",
        evidence=[
            fact.need,
            f"nothing loads {listed(names)}" + (", or another threading layer" if mkl.SEQUENTIAL in absent else ""),
            *(f"{file.path} links {listed([name for name in file.needed if 'mkl' in name])}" for file in fact.linkers),
            f"LD_PRELOAD names {listed(preloads)}" if preloads else None,
        ],
        fixes=[
            fix("stop preloading part of MKL", search_path.take_out(fact.setup, "LD_PRELOAD", preloads))
            if preloads
            else None,
            relink.to_single_library(fact.setup, fact.linkers, layer),
            relink.link_to(fact.setup, fact.linkers, Library(f"{layer.folder}/{names[0]}")),
            _REBUILD,
        ],
    )


@rule.on(SymbolNotFound)
def said_by_a_layer(fact: SymbolNotFound) -> Finding | None:
    if not fact.between_layers:
        return None
    homes = [f"{home}.so" for home in libraries_with_symbol(fact.symbol).get("mkl", ())]
    return rule.finding(
        fact,
        f"one of MKL's three layers was not linked, or --as-needed dropped it, so nothing defines {fact.symbol}",
        evidence=[
            f"it is in {listed(homes, conjunction='or')}" if homes else None,
            Evidence.check(
                "`ldd` on the program or extension lacks the interface layer, a threading layer or libmkl_core"
            ),
        ],
        fixes=[_REBUILD, fix("if LD_PRELOAD names only part of MKL, drop it", fact.setup.export("LD_PRELOAD", None))],
        likelihood=Likelihood.LOW if mkl.is_kernel(fact.name) else Likelihood.HIGH,
    )
