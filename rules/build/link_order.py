"""The right library is on the link line, in a place where the linker does not use it.

GNU ld reads the line once, from left to right. It takes from an archive only what is needed so far, and under
`--as-needed` (Ubuntu's default) it drops a shared library that nothing has asked for yet. gold and lld also drop MKL's
threading and core layers, which only other libraries ask for; the program then links, and fails when it starts.

Put the libraries after the objects, in `LDLIBS` and not `LDFLAGS`, and MKL's layers after `-Wl,--no-as-needed`.
"""

from mkldoctor.actions.computed_variables import ComputeVariable
from mkldoctor.actions.lookups import Variable
from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MathLink, UndefinedSymbols
from mkldoctor.build.mkl_line import KEEP_ALL
from mkldoctor.build.model import Link, LinkInput
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.fixes.build_edits import change, put_last
from mkldoctor.text import listed

rule = Rule(__name__)
_ORDER = ("onednn", "mkl", *mkl.LAYER_KINDS, "blas", "openmp")
_KEEP = (KEEP_ALL,)


@rule.on(UndefinedSymbols)
def too_early(fact: UndefinedSymbols) -> Finding | None:
    inputs = fact.link.inputs
    if not fact.holders or (fact.is_inside_mkl and (fact.link.lacking_layers or fact.link.lacking_runtime)):
        return None
    holder = fact.holders[-1]
    later = [
        item for item in inputs[max(at for at, item in enumerate(inputs) if item == holder) + 1 :] if not item.is_system
    ]
    named = [
        library
        for library in later
        if fact.referrer and (library.path or library.word).endswith(fact.referrer.rpartition("/")[2])
    ]
    if not (
        users := named or [library for library in later if fact.is_inside_mkl or library.family in (None, "onednn")]
    ):
        return None
    why = "an archive gives only what is needed so far" if holder.is_archive else "--as-needed drops it there"
    libraries = _in_order(fact.link, holder)
    is_cyclic = sum(library.is_archive and library.family == "mkl" for library in libraries) > 1
    if is_cyclic:
        edit = put_last(libraries, ["-Wl,--start-group"], ["-Wl,--end-group"])
    else:
        edit = put_last(libraries, _KEEP if fact.link.layer("core") else ())
    return rule.finding(
        fact,
        f"{fact.link.headline}: {holder} comes before {users[0]}, which needs it",
        evidence=[fact.need, f"{holder.path or holder} has {fact.symbols[0]}, but {why}"],
        fixes=[change(fact.build, "put the libraries after what uses them", edit)],
        cautions=[cautions.NO_UNDEFINED],
    )


@rule.on(MathLink)
def layers_dropped(fact: MathLink) -> Finding | None:
    layers = fact.link.layers
    runtimes = fact.link.of_family("openmp")
    lost_runtime = _is_threaded(layers) and all(runtime in fact.dropped for runtime in runtimes)
    dropped = [library for library in fact.dropped if library in layers or (lost_runtime and library in runtimes)]
    if not dropped or not layers or layers[0] in dropped or mkl.RT in fact.link.stems:
        return None
    return rule.finding(
        fact,
        f"{fact.link.name} links and will not run: --as-needed dropped {listed([str(library) for library in dropped])}",
        evidence=["MKL's layers need each other without declaring it, so the linker saw no use for them."],
        fixes=[change(fact.build, "keep all of MKL's layers", put_last(_in_order(fact.link, layers[0]), _KEEP))],
        subject="dropped layers",
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if not fact.family or fact.family == "openmp" or (fact.is_inside_mkl and fact.referrer_name[-2:] == ".a"):
        return None
    return rule.finding(
        fact,
        f"the library that has {fact.symbols[0]} comes too early on the link line, where --as-needed drops it",
        evidence=[Evidence.check_by("make VERBOSE=1", "(or `ninja -v`) shows its -l before the files that use it")],
        fixes=[
            fix("move the libraries behind the objects: from LDFLAGS to LDLIBS or target_link_libraries"),
            fix("keep every shared library", ComputeVariable("LDFLAGS", ("-Wl,--no-as-needed ", Variable("LDFLAGS")))),
        ],
        likelihood=Likelihood.LOW,
    )


def _is_threaded(layers: list[LinkInput]) -> bool:
    return any(layer.stem.endswith("_thread") for layer in layers)


def _in_order(link: Link, holder: LinkInput) -> list[LinkInput]:
    """The math and system libraries, each before those that it needs."""

    def rank(library: LinkInput) -> int:
        if library.is_system:
            return len(_ORDER)
        role = mkl.layer_kind(library.stem) or library.family
        return _ORDER.index(role) if role in _ORDER else 0

    return sorted(
        (library for library in link.inputs if library.family or library.is_system or library == holder), key=rank
    )
