"""The code uses a part of oneDNN that the linked copy was built without.

The threadpool, SYCL and OpenCL interfaces exist only in a oneDNN configured for that runtime. Packaged builds mostly
use OpenMP or TBB, and no GPU.

Build oneDNN with the option, or link the copy that the project builds itself.
"""

from mkldoctor.build.facts import UndefinedSymbols
from mkldoctor.engine import Rule
from mkldoctor.fact import Fact
from mkldoctor.finding import Finding, Likelihood, fix
from mkldoctor.logs.messages.linker import UndefinedReferences

rule = Rule(__name__)
_OPTIONS = {
    "dnnl_threadpool": "DNNL_CPU_RUNTIME=THREADPOOL",
    "dnnl_sycl": "DNNL_GPU_RUNTIME=SYCL",
    "dnnl_ocl": "DNNL_GPU_RUNTIME=OCL",
    "dnnl_ukernel": "DNNL_EXPERIMENTAL_UKERNEL=ON",
    "dnnl_brgemm": "DNNL_EXPERIMENTAL_UKERNEL=ON",
}


@rule.on(UndefinedSymbols)
def in_a_build(fact: UndefinedSymbols) -> Finding | None:
    return _built_without(fact, fact.symbols) if fact.link.of_family("onednn") and not fact.holders else None


@rule.on(UndefinedReferences)
def pasted(fact: UndefinedReferences) -> Finding | None:
    return _built_without(fact, fact.symbols)


def _built_without(fact: Fact, symbols: tuple[str, ...]) -> Finding | None:
    options = [option for symbol in symbols for start, option in _OPTIONS.items() if symbol.startswith(start)]
    if not symbols or len(options) < len(symbols):  # with ordinary functions missing too, no oneDNN is linked
        return None
    return rule.finding(
        fact,
        f"the linked oneDNN is a different build: only one configured with {options[0]} has {symbols[0]}",
        fixes=[
            fix(f"rebuild oneDNN with -D{options[0]} and link that copy, or use the submodule that the project pins")
        ],
        likelihood=Likelihood.HIGH,
    )
