"""The program links, and will not start, because the loader does not look where the linker did.

`-L` serves only the linker. At start-up the loader says `libmkl_rt.so.2: cannot open shared object file`, unless the
program records the folder or `LD_LIBRARY_PATH` names it.

Record the folder with `-Wl,-rpath`. A library's own dependencies use that only under `-Wl,--disable-new-dtags`.
`libmkl_rt` opens `libiomp5` by itself, which oneAPI keeps in the compiler's folder: link that too.
"""

import posixpath

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build.facts import MathLink
from mkldoctor.build.mkl_line import KEEP_ALL
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks
from mkldoctor.rules.fixes.build_edits import adding, change

rule = Rule(__name__)


@rule.on(MathLink)
def out_of_the_loaders_reach(fact: MathLink) -> Finding | None:
    if not fact.unreachable or _lacks_only_the_runtime(fact):
        return None
    folders = list(dict.fromkeys(map(posixpath.dirname, fact.unreachable)))
    flags = [f"-Wl,-rpath,{folder}" for folder in folders if folder not in fact.link.line.run_folders]
    finding = rule.finding(
        fact,
        f"{fact.link.name} links and will not start: the loader will not find "
        f"{posixpath.basename(fact.unreachable[0])}",
        evidence=[
            f"it is in {folders[0]}, which no rpath or LD_LIBRARY_PATH names"
            if flags
            else f"it is in {folders[0]}, but another library needs it, and a RUNPATH is not inherited"
        ],
        fixes=[change(fact.build, "record the folder in the program", adding(*flags or ["-Wl,--disable-new-dtags"]))],
        cautions=[cautions.NO_SYSTEM_COPY],
        subject="run path",
    )
    condition = None if fact.succeeded else "nothing puts that folder on LD_LIBRARY_PATH when the program runs"
    return build_evidence.on_condition(finding, condition, fixes_are_safe=True)


@rule.on(MathLink)
def opened_by_the_single_library(fact: MathLink) -> Finding | None:
    if not _lacks_only_the_runtime(fact):
        return None
    folder, name = posixpath.split(fact.unreachable[0])
    edit = adding(KEEP_ALL) + sdks.linking(fact.link, fact.unreachable[0])
    return rule.finding(
        fact,
        f"{fact.link.name} links and will stop at its first call of MKL: libmkl_rt will not find {name}",
        evidence=[f"it is in {folder}, where the loader does not look"],
        fixes=[change(fact.build, f"link {name}, and record its folder", edit)],
        subject="runtime path",
    )


def _lacks_only_the_runtime(fact: MathLink) -> bool:
    return mkl.RT in fact.link.stems and set(map(stem, fact.unreachable)) == {mkl.INTEL_OPENMP.stem}
