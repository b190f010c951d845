"""A file uses a function that none of the libraries it loads defines.

A shared library may leave functions undefined when it is linked, so a missing `-lcblas`, `-llapacke`, `-ldnnl` or
`-fopenmp` shows only at load. Some distributions ship the C interfaces of BLAS and LAPACK as libraries of their own. A
mangled name such as `_Z11cblas_sgemm...` means that a C header was included without `extern "C"`.

Link the library that has the function. Installing it changes nothing until the file is linked to it.
"""

from mkldoctor.atlas.symbols import lost_c_linkage
from mkldoctor.facts.load import MissingSymbols
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import relink, wording

rule = Rule(__name__)
_LINK_FLAGS = {"blas": "-lopenblas (or -lcblas -llapacke)", "onednn": "-ldnnl", "openmp": "-fopenmp", "mkl": "-lmkl_rt"}


@rule.on(MissingSymbols)
def undefined(fact: MissingSymbols) -> Finding:
    symbol, file = fact.lacking[0], fact.needed_by[0].name
    if function := lost_c_linkage(symbol):
        return rule.finding(
            fact,
            f"{fact.headline}: {file} asks for a C++ form of {function}, which is a C function",
            evidence=[fact.need],
            fixes=[fix(f'include the header of {function} inside extern "C" {{ ... }}, and rebuild {file}')],
            likelihood=85,
        )
    flags = _LINK_FLAGS.get(fact.family or "")
    return rule.finding(
        fact,
        f"{fact.headline}: nothing that {file} loads defines {symbol}",
        evidence=[
            fact.need,
            wording.winner(fact),
            wording.history(fact),
            *(f"✓ {one} has it" for one in fact.providers),
        ],
        fixes=[
            *(relink.link_to(fact.setup, fact.needed_by, provider) for provider in fact.providers),
            fix(
                f"rebuild {file} with {flags} on its link line"
                if flags
                else f"rebuild {file} against the libraries here"
            ),
        ],
        likelihood=10,
    )
