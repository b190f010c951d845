"""The link line has some of MKL's three layers, and not all.

MKL is linked as an interface layer (`mkl_intel_lp64`), a threading layer (`mkl_sequential`, `mkl_gnu_thread` or
`mkl_intel_thread`) and `mkl_core`. None brings the others, so the linker reports private functions such as
`mkl_blas_dgemm` as undefined.

Add the missing layer, or link `-lmkl_rt` alone, which loads all three itself. ScaLAPACK and BLACS need the
layers themselves on the line.
"""

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build.facts import MathLink, UndefinedSymbols
from mkldoctor.build.mkl_line import KEEP_ALL, SYSTEM_LIBRARIES, MklChoice
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks, variables
from mkldoctor.rules.fixes.build_edits import BuildEdit, adding, change
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(MathLink)
def incomplete(fact: MathLink) -> Finding | None:
    link = fact.link
    if not (link.lacking_layers and fact.may_lack_symbols):
        return None
    present = {kind: library for kind in mkl.LAYER_KINDS if (library := link.layer(kind))}
    model = next(iter(present.values()))
    stems = {kind: MklChoice.suiting(link).layers[kind] for kind in link.lacking_layers}
    layers = [
        present[kind].word if kind in present else sdks.sibling(model, stems[kind])
        for kind in mkl.LAYER_KINDS
        if kind in (*present, *stems)
    ]
    if model.is_archive and not model.grouped:
        layers = ["-Wl,--start-group", *layers, "-Wl,--end-group"]
    # Where no real link can show whether they are needed, they come along: the core does not declare libm.
    system = [] if fact.build.command else [flag for flag in SYSTEM_LIBRARIES if flag not in link.line.argv]
    last = [item for item in link.inputs if item in present.values()][-1]
    in_place = BuildEdit(swaps={library.word: () for library in present.values()} | {last.word: (*layers, *system)})
    names = listed([name[3:] for name in stems.values()])
    return rule.finding(
        fact,
        f"{link.headline}: MKL's {listed(link.lacking_layers)} layer is not on the link line",
        evidence=[build_evidence.math_libraries(link), "MKL needs an interface layer, a threading layer and mkl_core."],
        fixes=[
            change(fact.build, f"add {names}", in_place)
            or change(fact.build, f"add {names}", adding(*layers, *SYSTEM_LIBRARIES))
        ],
        cautions=[cautions.NO_UNDEFINED],
        subject="layers",
    )


@rule.on(UndefinedSymbols)
def cluster_part_on_the_single_library(fact: UndefinedSymbols) -> Finding | None:
    link, single = fact.link, fact.link.interface
    if not (single and single.stem == mkl.RT and mkl.is_linked_beside_rt(fact.referrer)):
        return None
    if not any(symbol.startswith("mkl_") for symbol in fact.symbols):
        return None
    choice = MklChoice.suiting(link)._replace(ilp64=mkl.is_ilp64(fact.referrer))
    layers = (KEEP_ALL, *(sdks.sibling(single, name) for name in choice.layers.values()))
    return rule.finding(
        fact,
        f"{link.headline}: {stem(fact.referrer)[3:]} needs MKL's three layers, and mkl_rt cannot stand for them",
        evidence=[fact.need, build_evidence.math_libraries(link)],
        fixes=[change(fact.build, "link the layers in place of mkl_rt", BuildEdit(swaps={single.word: layers}))],
        cautions=[cautions.NO_UNDEFINED],
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if fact.family != "mkl" or not fact.is_inside_mkl:
        return None
    layers = "-Wl,--no-as-needed -lmkl_intel_lp64 -lmkl_sequential -lmkl_core"
    return rule.finding(
        fact,
        f"one of MKL's layers is not linked, or is of another release: {fact.referrer_name} needs the other two",
        evidence=[
            build_evidence.undefined(fact),
            Evidence.check_by("make VERBOSE=1", "(or `ninja -v`) shows no threading layer, or no mkl_core"),
        ],
        fixes=[
            fix("link an interface, a threading and the core layer, from one folder", variables.add_link_flags(layers)),
            fix("link -lmkl_rt alone, which loads all three"),
        ],
        cautions=[cautions.NO_UNDEFINED],
    )
