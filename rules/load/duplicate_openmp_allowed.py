"""`KMP_DUPLICATE_LIB_OK` is on, which lets two OpenMP runtimes run in one process.

It turns `OMP: Error #15` into silence. The runtimes still compete for the cores and do not see each other's locks, so a
program can slow down, hang or compute wrong results.

Unset it. If the error comes back, `mkldoctor check --import a,b` names the two copies.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.load.facts import MathVariables

rule = Rule(__name__)


@rule.on(MathVariables)
def switched_on(fact: MathVariables) -> Finding | None:
    value = fact.value("KMP_DUPLICATE_LIB_OK")
    if not fact.has_kmp_runtime or value.lower().strip(".") not in ("1", "t", "true", "y", "yes", "on", "enabled"):
        return None
    return rule.finding(
        fact,
        f"KMP_DUPLICATE_LIB_OK={value} hides a clash of OpenMP runtimes that can give wrong results",
        evidence=["Intel's and LLVM's OpenMP no longer refuse to start twice in a process"],
        fixes=[fix("unset it", fact.setup.export("KMP_DUPLICATE_LIB_OK", None))],
        severity="warning",
    )
