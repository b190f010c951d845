"""The link line has some of MKL's three layers, and not all.

MKL is linked as an interface layer (`mkl_intel_lp64`), a threading layer (`mkl_sequential`, `mkl_gnu_thread` or
`mkl_intel_thread`) and `mkl_core`. None brings the others, so the linker reports private functions such as
`mkl_blas_dgemm` as undefined.

Add the missing layer, or link `-lmkl_rt` alone, which loads all three itself.
"""

from mkldoctor.facts.build import LAYERS, Linking
from mkldoctor.facts.messages import UndefinedReferences
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import kits, origins, unseen
from mkldoctor.rules.remedies.edits import Edit, adding, change
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(Linking)
def incomplete(fact: Linking) -> Finding | None:
    link = fact.link
    if not (link.lacking_layers and fact.may_lack_symbols):
        return None
    present = {kind: one for kind in LAYERS if (one := link.layer(kind))}
    model = next(iter(present.values()))
    stems = {kind: _choice(fact, kind) for kind in link.lacking_layers}
    layers = [
        present[kind].word if kind in present else kits.sibling(model, stems[kind])
        for kind in LAYERS
        if kind in (*present, *stems)
    ]
    if model.is_archive and not model.grouped:
        layers = ["-Wl,--start-group", *layers, "-Wl,--end-group"]
    last = [one for one in link.inputs if one in present.values()][-1]
    in_place = Edit(swaps={one.word: () for one in present.values()} | {last.word: tuple(layers)})
    names = listed([name[3:] for name in stems.values()])
    return rule.finding(
        fact,
        f"{link.headline}: MKL's {listed(link.lacking_layers)} layer is not on the link line",
        evidence=[origins.math_libraries(link), "MKL needs an interface layer, a threading layer and mkl_core."],
        fixes=[
            change(fact.build, f"add {names}", in_place)
            or change(fact.build, f"add {names}", adding(*layers, *kits.STATIC_EXTRAS))
        ],
        cautions=[origins.NO_UNDEFINED],
        subject="layers",
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if fact.family != "mkl" or not origins.is_inside_mkl(fact):
        return None
    layers = "-Wl,--no-as-needed -lmkl_intel_lp64 -lmkl_sequential -lmkl_core"
    return rule.finding(
        fact,
        f"one of MKL's layers is not linked, or is of another release: {fact.referrer_name} needs the other two",
        evidence=[
            origins.undefined(fact),
            unseen.tell("make VERBOSE=1", "(or `ninja -v`) shows no threading layer, or no mkl_core"),
        ],
        fixes=[
            fix("link an interface, a threading and the core layer, from one folder", unseen.add_flags(layers)),
            fix("link -lmkl_rt alone, which loads all three"),
        ],
        cautions=[origins.NO_UNDEFINED],
        likelihood=60,
    )


def _choice(fact: Linking, kind: str) -> str:
    """The layer that suits the rest of the line."""
    stems = fact.link.stems
    if kind == "interface":
        caller = "gf" if "gfortran" in fact.link.line.driver else "intel"
        return f"libmkl_{caller}_{'ilp64' if fact.width and fact.width.bits == 64 else 'lp64'}"
    if kind == "core":
        return "libmkl_core"
    if stems & {"libiomp5", "libomp"}:
        return "libmkl_intel_thread"
    return "libmkl_gnu_thread" if "libgomp" in stems else "libmkl_sequential"
