"""oneDNN or MKL is held to an older instruction set than the CPU has.

`ONEDNN_MAX_CPU_ISA` (or `DNNL_MAX_CPU_ISA`), `MKL_ENABLE_INSTRUCTIONS` and `MKL_CBWR` are set to reproduce another
machine's results, and then forgotten. The results stay right, and the kernels run on narrower vectors.

Unset the variable, unless you need the same bits on every machine.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.rules.fixes.run_settings import change, origin
from mkldoctor.runtime.facts import LibraryActivity
from mkldoctor.text import listed

rule = Rule(__name__)
_NO_CAP = {"onednn": "ALL", "mkl": "AUTO"}


@rule.on(LibraryActivity)
def below_the_cpu(fact: LibraryActivity) -> Finding | None:
    if not (cap := fact.cap):
        return None
    cause = listed([str(setting) for setting in cap.settings]) or "the program, or the way the library was built,"
    return rule.finding(
        fact,
        f"{cause} holds {fact.usage.title} to {cap.used.title} on a CPU with {cap.best.title}",
        evidence=[
            f"it reports: {fact.usage.isa}" if fact.usage.isa else None,
            f"the CPU is {fact.context.cpu.model}" if fact.context.cpu.model else None,
            *map(origin, cap.settings),
        ],
        fixes=[
            change(fact.context, "lift the cap", cap.settings, _NO_CAP[fact.usage.library], unset=True)
            if cap.settings
            else fix("remove the call of dnnl_set_max_cpu_isa or mkl_enable_instructions, or the variable that it sets")
        ],
    )
