"""Code that was compiled with OpenMP is linked without it.

`-fopenmp` is needed twice: to compile, and to link, where it adds the runtime. A static library, such as oneDNN built
as a subproject, passes the need on to whoever links it. Code from Clang or Intel's compilers calls `__kmpc_*`, which
GCC's runtime does not have.

Give `-fopenmp` to the link too, or link `-liomp5` for `__kmpc_*`.
"""

from mkldoctor.build.facts import UndefinedSymbols
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.formats.flags import is_bare_linker
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.rules.evidence import build_evidence
from mkldoctor.rules.fixes import sdks, variables
from mkldoctor.rules.fixes.build_edits import adding, change

rule = Rule(__name__)


@rule.on(UndefinedSymbols)
def on_the_link_line(fact: UndefinedSymbols) -> Finding | None:
    if fact.family != "openmp" or fact.is_inside_mkl:
        return None
    if _needs_kmp(fact.symbols):
        found = next(iter(fact.sdks), None)
        flag, edit = "-liomp5", sdks.linking_sdk(fact.build, fact.link, found) if found else adding("-liomp5")
    else:
        flag = "-lgomp" if is_bare_linker(fact.link.line.driver) else "-fopenmp"
        edit = adding(flag)
    return rule.finding(
        fact,
        f"{fact.link.headline}: its code uses OpenMP, and it is linked without {flag}",
        evidence=[fact.need],
        fixes=[change(fact.build, "link the OpenMP runtime", edit)],
    )


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    if fact.family != "openmp" or fact.is_inside_mkl_or_mklml:
        return None
    is_kmp = _needs_kmp(fact.symbols)
    flag = "-liomp5" if is_kmp else "-fopenmp"
    return rule.finding(
        fact,
        f"the code was compiled with OpenMP, and the link line lacks {flag}",
        evidence=[
            build_evidence.undefined(fact),
            "Only Intel's libiomp5 and LLVM's libomp have __kmpc_* functions; GCC's -fopenmp links neither."
            if is_kmp
            else None,
        ],
        fixes=[
            fix(
                f"link with {flag}, and rebuild",
                variables.add_link_flags(f"-Wl,--no-as-needed {flag}" if is_kmp else flag),
            ),
            fix("link with the compiler that compiled it: clang -fopenmp, or icx -qopenmp") if is_kmp else None,
            fix("in CMake, link the target to OpenMP::OpenMP_CXX"),
        ],
    )


def _needs_kmp(symbols: tuple[str, ...]) -> bool:
    return any(symbol.lstrip("_").startswith("kmp") for symbol in symbols)
