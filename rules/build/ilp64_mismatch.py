"""The code is compiled for one width of integer and linked to MKL's layer for the other.

`-DMKL_ILP64` (in Fortran `-fdefault-integer-8` or `-i8`) makes sizes and indices 64 bits wide, and belongs with
`mkl_intel_ilp64`. Both layers export the same names, so a mismatch links cleanly, and then computes wrong numbers or
crashes. `libmkl_rt` takes 32-bit integers unless `MKL_INTERFACE_LAYER=ILP64` is set when the program runs.

Fortran is judged by the integers that its calls pass, since `integer(8)` needs no flag.

Link the layer that matches the code. OpenBLAS and the system's BLAS have one width each, which the code must have.
"""

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MathLink
from mkldoctor.build.model import IntegerWidth
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.formats.fortran_source import is_fortran
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change, change_or_advise

rule = Rule(__name__)


@rule.on(MathLink)
def against_the_layer(fact: MathLink) -> Finding | None:
    width, layer = fact.width, fact.link.interface
    if not (width and layer) or layer.stem == mkl.RT or mkl.is_ilp64(layer.stem) == (width.bits == 64):
        return None
    right = mkl.of_width(layer.stem, width.bits == 64)
    finding = rule.finding(
        fact,
        f"{_headline(fact, width)}, and linked to {layer.stem[3:]}",
        evidence=[f"{_passes(width)}, and the layer reads {96 - width.bits}"],
        fixes=[
            change_or_advise(fact.build, f"link {right[3:]}", sdks.with_interface(fact, right)),
            change(fact.build, f"compile for {96 - width.bits}-bit integers", _other_width(fact, width)),
        ],
        subject="integer width",
    )
    return build_evidence.on_condition(finding, width.condition)


@rule.on(MathLink)
def against_the_single_library(fact: MathLink) -> Finding | None:
    width, single = fact.width, fact.link.interface
    if not (width and single and single.stem == mkl.RT and width.bits == 64) or mkl.is_ilp64(
        fact.interface_layer or ""
    ):
        return None
    interface = mkl.interface_layer(gfortran=fact.link.wants_gfortran_layer, ilp64=True)
    value = "GNU,ILP64" if fact.link.wants_gfortran_layer else "ILP64"
    variable = BuildEdit(before=(fact.build.setup.export("MKL_INTERFACE_LAYER", value),))
    finding = rule.finding(
        fact,
        f"{_headline(fact, width)}, and mkl_rt takes 32-bit (LP64) integers",
        evidence=[_passes(width), "libmkl_rt loads the lp64 layer, since MKL_INTERFACE_LAYER is not ILP64"],
        fixes=[
            change_or_advise(fact.build, "link the ilp64 layers", sdks.with_interface(fact, interface)),
            change(fact.build, "compile for 32-bit integers", _other_width(fact, width)),
            change(fact.build, "choose the layer at run time, in a shell that runs only this program", variable),
        ],
        subject="integer width",
    )
    return build_evidence.on_condition(finding, width.condition)


@rule.on(MathLink)
def against_another_blas(fact: MathLink) -> Finding | None:
    width, blas = fact.width, fact.other_blas
    if not (width and width.routine and blas) or width.bits == blas.bits:
        return None
    finding = rule.finding(
        fact,
        f"{_headline(fact, width)}, and {blas.library} takes {blas.bits}-bit integers",
        evidence=[_passes(width), f"{blas.library} is {blas.library.path}"],
        fixes=[
            change_or_advise(fact.build, f"compile for {blas.bits}-bit integers", _other_width(fact, width)),
            fix(f"link a BLAS for {width.bits}-bit integers; `mkldoctor flags --int {width.bits}` gives MKL's"),
        ],
        subject="integer width",
    )
    return build_evidence.on_condition(finding, width.condition or _unless_it_only_reads(width))


def _unless_it_only_reads(width: IntegerWidth) -> str | None:
    """The lower half of a single number reads the same, so many such programs work."""
    is_harmless_so_far = width.bits == 64 and not width.passes_pivots
    return "the library writes one of those integers, or reads an array of them" if is_harmless_so_far else None


@rule.on(MathLink)
def width_not_shown(fact: MathLink) -> Finding | None:
    layer = fact.link.interface
    if fact.width or not (layer and mkl.is_ilp64(layer.stem)) or fact.build.is_only_a_shell:
        return None
    summary = f"{layer.stem[3:]} is right only if the code passes 64-bit integers, which its files do not show"
    return rule.finding(fact, summary, severity="info", confidence="possible", subject="integer width not shown")


def _headline(fact: MathLink, width: IntegerWidth) -> str:
    if width.flag:
        compiled = f"compiled with {width.flag}"
    else:
        compiled = f"written for {width.bits}-bit integers" if width.routine else "compiled without -DMKL_ILP64"
    return f"{fact.link.name} {'may' if width.condition else 'will'} compute wrong numbers: it is {compiled}"


def _passes(width: IntegerWidth) -> str:
    callee = f" to {width.routine}" if width.routine else ""
    return f"{width.source or 'the code'} passes {width.bits}-bit integers{callee}"


def _other_width(fact: MathLink, width: IntegerWidth) -> BuildEdit | None:
    """No flag changes integers whose kind the code spells out."""
    if fact.build.command and not fact.link.line.sources:
        return None
    if width.flag:
        return BuildEdit(swaps={width.flag: ()})
    return None if width.routine or is_fortran(width.source) else BuildEdit(compile_flags=("-DMKL_ILP64",))
