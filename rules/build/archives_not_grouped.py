"""MKL's static archives need each other in a circle, and the linker reads each only once.

The errors name functions that the user never called: `libmkl_core.a(...): undefined reference to mkl_blas_...`. No
order of the three archives is right for every function.

Put them between `-Wl,--start-group` and `-Wl,--end-group`, with `-lpthread -lm -ldl` after.
"""

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import UndefinedSymbols
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules import cautions
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes.build_edits import change, put_last
from mkldoctor.text import listed

rule = Rule(__name__)
_START, _END = "-Wl,--start-group", "-Wl,--end-group"


@rule.on(UndefinedSymbols)
def listed_once(fact: UndefinedSymbols) -> Finding | None:
    is_static = fact.is_inside_mkl and fact.referrer.endswith(".a")
    archives = [library for library in fact.link.of_family("mkl") if library.is_archive or not library.path]
    if (
        not is_static
        or fact.family not in ("mkl", "blas")
        or fact.link.lacking_layers
        or all(library.grouped for library in archives)
    ):
        return None
    runtimes = [
        library
        for library in fact.link.inputs
        if library.is_system or library.family == "openmp" or library.stem == "libtbb"
    ]
    edit = put_last(archives, [_START], [_END]) + put_last(runtimes)
    return rule.finding(
        fact,
        f"{fact.link.headline}: MKL's archives need each other, and are not inside one --start-group",
        evidence=[fact.need, f"the linker reads {listed([str(library) for library in archives], limit=5)} once each"],
        fixes=[change(fact.build, "group the archives", edit)],
        cautions=[cautions.NO_UNDEFINED],
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    is_private = not fact.referrer and fact.symbols[0].startswith(("mkl_blas_", "mkl_lapack_", "mkl_serv_"))
    is_static = fact.is_inside_mkl and fact.referrer_name.endswith(".a")
    if fact.family not in ("mkl", "blas") or not (is_static or is_private):
        return None
    interface = fact.clues.found.get(Clue.INTERFACE_ARCHIVE, f"{mkl.INTEL_LP64}.a")
    threading = fact.clues.found.get(Clue.THREADING_ARCHIVE, f"{mkl.SEQUENTIAL}.a")
    group = " ".join(f"-l:{name}" for name in (interface, threading, f"{mkl.CORE}.a"))
    return rule.finding(
        fact,
        "MKL's static archives need each other in a circle, and are not linked as a group",
        evidence=[
            build_evidence.undefined(fact),
            Evidence.check_by("make VERBOSE=1", "(or `ninja -v`) shows no --start-group"),
        ],
        fixes=[
            fix(f"end the link line with {_START} {group} {_END} -lpthread -lm -ldl"),
            fix("link the single shared library, -lmkl_rt, in their place"),
        ],
        cautions=[cautions.NO_UNDEFINED],
        subject="",
    )
