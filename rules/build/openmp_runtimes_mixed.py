"""GNU's OpenMP runtime comes before Intel's on a line that has MKL's `mkl_intel_thread`.

MKL then starts its threads in `libiomp5` and asks `libgomp` which thread is which. Each believes that it is the first
and does all the work, so `dgemm` adds its product several times. Nothing is printed. CMake makes such a line from
`OpenMP::OpenMP_C` followed by `MKL::MKL`. Before 2022.1, `libmkl_rt` does the same beside `libgomp`.

With GCC's OpenMP, link `mkl_gnu_thread` and no `libiomp5`.
"""

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MathLink
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import BuildEdit, change_or_advise
from mkldoctor.text import version_key

rule = Rule(__name__)
_USE_GNU = "use mkl_gnu_thread, the layer for libgomp"
_IF_KEPT = "the code uses OpenMP, so that the linker keeps libgomp"


@rule.on(MathLink)
def gnu_first(fact: MathLink) -> Finding | None:
    link, layer = fact.link, fact.link.layer("threading")
    runtimes = [library for library in link.of_family("openmp") if library not in fact.dropped]
    if not (layer and runtimes) or layer.stem != mkl.INTEL_THREAD or layer in fact.dropped or link.lacking_runtime:
        return None
    gnu = runtimes[0]
    if gnu.stem != "libgomp" or link.gomp_is_llvm:
        return None
    if link.flag_runtime in mkl.KMP_STEMS:  # the code itself needs that one
        fix = change_or_advise(fact.build, "leave libgomp out", BuildEdit(swaps={gnu.word: ()}))
    else:
        others = tuple(library.word for library in link.inputs if library.stem in mkl.KMP_STEMS)
        swap = BuildEdit(swaps={layer.word: (sdks.sibling(layer, mkl.GNU_THREAD),)}, drops=others)
        fix = change_or_advise(fact.build, _USE_GNU, swap)
    is_kept = fact.succeeded or gnu.as_needed is False or link.callers.uses_openmp
    finding = rule.finding(
        fact,
        f"{link.name} {'will' if is_kept else 'may'} compute wrong numbers: mkl_intel_thread runs on libiomp5, "
        "and libgomp comes first",
        evidence=[build_evidence.math_libraries(link), "libgomp tells each of MKL's threads that it is the first."],
        fixes=[fix],
        subject="runtimes",
    )
    return build_evidence.on_condition(finding, None if is_kept else _IF_KEPT, fixes_are_safe=True)


@rule.on(MathLink)
def behind_the_single_library(fact: MathLink) -> Finding | None:
    link, release = fact.link, version_key((fact.linked and fact.linked.version) or "")
    if not link.interface or link.interface.stem != mkl.RT or mkl.is_from(release, mkl.SEES_LIBGOMP_FROM):
        return None
    has_only_gnu = link.uses_gnu_openmp and link.stems.isdisjoint(mkl.KMP_STEMS) and not link.gomp_is_llvm
    asked = mkl.threading_asked_for(fact.build.setup.variables, release)
    if not (has_only_gnu and link.callers.uses_openmp and fact.interface_layer) or asked not in (None, "INTEL"):
        return None
    finding = rule.finding(
        fact,
        f"{link.name} may compute wrong numbers: this mkl_rt runs on libiomp5, and the code's libgomp comes first",
        evidence=[build_evidence.math_libraries(link), "Only from 2022.1 does libmkl_rt notice libgomp."],
        fixes=[change_or_advise(fact.build, _USE_GNU, sdks.with_interface(fact, fact.interface_layer))],
        subject="runtimes",
    )
    return build_evidence.on_condition(finding, "it runs without MKL_THREADING_LAYER=GNU", fixes_are_safe=True)
