"""MKL's threading layer is linked without the runtime that it needs.

`mkl_intel_thread` needs `libiomp5`, `mkl_gnu_thread` needs `libgomp` and `mkl_tbb_thread` needs `libtbb`. Only the
last declares it, from 2021 on. GCC's `-fopenmp` links libgomp, which has no `__kmpc_*` functions, so it does not serve
the Intel layer.

With GCC's OpenMP, use `mkl_gnu_thread`. Otherwise add the layer's runtime, or use `mkl_sequential`, which needs none.
"""

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build.facts import MathLink
from mkldoctor.build.model import LinkInput
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks, variables
from mkldoctor.rules.fixes.build_edits import BuildEdit, adding, change

rule = Rule(__name__)
_NOT_BOTH = "Do not link both libgomp and libiomp5: two runtimes compete for the cores."


@rule.on(MathLink)
def without_runtime(fact: MathLink) -> Finding | None:
    link, layer, runtime = fact.link, fact.link.layer("threading"), fact.link.lacking_runtime
    if not (layer and runtime and fact.may_lack_symbols) or layer in fact.dropped:
        return None
    is_wrong_one = runtime == "libiomp5" and link.uses_gnu_openmp
    add = sdks.linking(link, fact.runtime) if fact.runtime and runtime != "libgomp" else adding(f"-l{runtime[3:]}")
    if runtime == "libtbb" and layer.is_archive:
        add += adding("-lstdc++")
    elif not layer.is_archive and link.is_shared:
        add = adding("-Wl,--no-as-needed") + add
    pair = change(fact.build, f"link {runtime}", add)
    alone = _swap(fact, layer, mkl.SEQUENTIAL, "use mkl_sequential, which needs no runtime and one core")
    can_pair = fact.runtime or runtime == "libgomp" or not fact.linked
    return rule.finding(
        fact,
        f"{link.headline}: {layer.stem[3:]} needs {runtime}, "
        + ("and the line links GNU's libgomp" if is_wrong_one else "which is not linked"),
        evidence=[build_evidence.math_libraries(link), "libgomp has no __kmpc_* functions" if is_wrong_one else None],
        fixes=[
            _swap(fact, layer, mkl.GNU_THREAD, "use mkl_gnu_thread, the layer for libgomp") if is_wrong_one else None,
            *([pair, alone] if can_pair else [alone]),
        ],
        cautions=[_NOT_BOTH, cautions.NO_GOMP_AS_IOMP] if runtime == "libiomp5" else [],
        subject="runtime",
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    name = fact.referrer_name
    is_tbb = stem(name) == mkl.TBB_THREAD and "tbb" in fact.symbols[0]
    if not is_tbb and not (fact.family == "openmp" and fact.is_inside_mkl_or_mklml):
        return None
    needed = mkl.runtime_of(name) or (mkl.GNU_OPENMP if "gnu" in name else mkl.INTEL_OPENMP)  # MKLML is one file
    runtime = needed.stem.removeprefix("lib")
    return rule.finding(
        fact,
        f"{name} is linked without its runtime, lib{runtime}",
        evidence=[
            build_evidence.undefined(fact),
            "GCC's -fopenmp links libgomp, which has no __kmpc_* functions." if runtime == "iomp5" else None,
            "libiomp5 is in the compiler's lib folder or the intel-openmp package." if runtime == "iomp5" else None,
        ],
        fixes=[
            fix(
                f"add -l{runtime} after MKL's libraries, and rebuild",
                variables.add_link_flags(f"-Wl,--no-as-needed -l{runtime}"),
            ),
            fix("if the code itself uses GCC's -fopenmp, link mkl_gnu_thread in place of mkl_intel_thread")
            if runtime == "iomp5"
            else None,
            fix("link mkl_sequential, which needs no runtime"),
        ],
        cautions=[_NOT_BOTH],
    )


def _swap(fact: MathLink, layer: LinkInput, other: str, summary: str) -> Fix | None:
    return change(fact.build, summary, BuildEdit(swaps={layer.word: (sdks.sibling(layer, other),)}))
