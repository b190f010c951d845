"""C++ code asks for a C function under a C++ name, because its header was included without `extern "C"`.

The linker then prints the function with its parameters, `cblas_sgemm(CBLAS_ORDER, ...)`, or mangled, as
`_Z11cblas_sgemm...`. No library has that name, so no library on the link line can help.

Wrap the `#include`, or the hand-written prototype, in `extern "C" { ... }`.
"""

from mkldoctor.atlas.symbols import lost_c_linkage
from mkldoctor.build.facts import UndefinedSymbols
from mkldoctor.engine import Rule
from mkldoctor.fact import Fact
from mkldoctor.finding import Finding, Likelihood, fix
from mkldoctor.logs.messages.linker import UndefinedReferences

rule = Rule(__name__)


@rule.on(UndefinedSymbols)
def in_a_build(fact: UndefinedSymbols) -> Finding | None:
    return _mangled(fact, fact.symbols, fact.referrer)


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    return _mangled(fact, fact.symbols, fact.referrer)


def _mangled(fact: Fact, symbols: tuple[str, ...], referrer: str | None) -> Finding | None:
    if not (function := next(filter(None, map(lost_c_linkage, symbols)), None)):
        return None
    return rule.finding(
        fact,
        f"{referrer or 'the code'} asks for a C++-mangled {function}, which is a C function",
        evidence=["The linker shows a parameter list only for a C++ name."],
        fixes=[fix(f'declare {function}, or include its header, inside extern "C" {{ ... }}, and rebuild')],
        likelihood=Likelihood.HIGH,
    )
