"""MKL threads through Intel's OpenMP in a process where GNU's answers first.

MKL then starts its threads in one runtime and asks the other who they are, so every thread does the same work and
results come out wrong. mkl-service sees this coming and stops with
`MKL_THREADING_LAYER=INTEL is incompatible with libgomp`. The value may be inherited: mkl-service exports it to child
processes.

Set `MKL_THREADING_LAYER=GNU` before the first process starts (for RStudio, in `.Renviron`).
"""

from mkldoctor.atlas import mkl
from mkldoctor.discovery.facts import Library
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.load.facts import ThreadingClash
from mkldoctor.logs.messages.openmp import RuntimesListed, ThreadingLayerRefused
from mkldoctor.rules import cautions
from mkldoctor.rules.fixes import relink

rule = Rule(__name__)


@rule.on(ThreadingClash)
def intel_layer_on_gnu(fact: ThreadingClash) -> Finding:
    layer, setup = fact.needed_by[0], fact.setup
    value = setup.variables.get("MKL_THREADING_LAYER")
    choice = f"MKL_THREADING_LAYER={value}" if value else "MKL_THREADING_LAYER is unset, so MKL's Intel layer"
    outcome = "will fail" if fact.stopped_by_mkl_service else "may compute wrong results"
    gnu_layer = Library(mkl.sibling(layer.path, mkl.GNU_THREAD))
    return rule.finding(
        fact,
        f"{fact.who} {outcome}: {choice if fact.chosen_at_run_time else layer.name} meets {fact.gnu.library.name}",
        evidence=[f"{layer} needs Intel's OpenMP", f"{fact.gnu}, answers its OpenMP calls instead"],
        fixes=[
            fix("have MKL thread through GNU OpenMP", setup.export("MKL_THREADING_LAYER", "GNU"))
            if fact.chosen_at_run_time
            else relink.link_to(setup, fact.needed_by[1:], gnu_layer, [layer.name, "libiomp5.so"])
        ],
        cautions=[cautions.NO_FORCE_INTEL] if fact.stopped_by_mkl_service else [],
    )


@rule.on(ThreadingLayerRefused)
def said_by_mkl_service(fact: ThreadingLayerRefused) -> Finding:
    return rule.finding(
        fact,
        f"MKL is told to thread through Intel's OpenMP in a process that has already loaded {fact.runtime}",
        evidence=[
            Evidence.check_by("echo $MKL_THREADING_LAYER", "prints nothing if a parent process passed the value on"),
            "mkl-service does that, so set it before the first process starts (for RStudio, in .Renviron).",
        ],
        fixes=[fix("have MKL thread through GNU OpenMP", fact.setup.export("MKL_THREADING_LAYER", "GNU"))],
        cautions=[cautions.NO_FORCE_INTEL],
    )


@rule.on(RuntimesListed)
def silent(fact: RuntimesListed) -> Finding | None:
    in_r = "R" in fact.names
    # conda-forge's two names lead to one file; and where Intel's runtime comes first, it answers for both.
    if not in_r and (fact.names[:2] != ("libgomp", "libiomp5") or fact.setup.conda):
        return None
    return rule.finding(
        fact,
        f"results may be wrong: MKL threads through Intel's OpenMP, and {'R' if in_r else 'this program'} loads "
        "libgomp first",
        evidence=[Evidence.check_by("export MKL_NUM_THREADS=1", "changes the results if so; no message is printed")],
        fixes=[
            fix(
                "have MKL thread through GNU OpenMP (for RStudio, in .Renviron)",
                fact.setup.export("MKL_THREADING_LAYER", "GNU"),
            ),
            None
            if in_r
            else fix("if the layers are linked one by one, link mkl_gnu_thread for mkl_intel_thread and iomp5"),
        ],
    )
