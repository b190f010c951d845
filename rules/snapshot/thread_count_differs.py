"""The math libraries get another number of threads than in GOOD, or fewer CPUs to run them on.

Fewer threads are slower. More are too, where several processes share a node. Sums are split by thread, so the last
bits of results change as well. A variable such as `OMP_NUM_THREADS` sets the number; without one it is the number of
CPUs that the process's affinity and its control group allow.

Give the variable the value that it has in GOOD, or give the job as many CPUs.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import ChangedThreadCount
from mkldoctor.text import counted

rule = Rule(__name__)


@rule.on(ChangedThreadCount)
def by_a_variable(fact: ChangedThreadCount) -> Finding | None:
    if not fact.variables:
        return None
    return rule.finding(
        fact,
        f"{fact.bad.name} computes on {_threads(fact.in_bad)}, and {fact.good.name} on {_threads(fact.in_good)}",
        evidence=[f"in {fact.bad.name}, {differences.statement(variable)}" for variable in fact.variables],
        fixes=[like_good.set_variables(fact, fact.variables)],
    )


@rule.on(ChangedThreadCount)
def by_the_cpus(fact: ChangedThreadCount) -> Finding | None:
    if fact.variables:
        return None
    return rule.finding(
        fact,
        f"{fact.bad.name} may use {counted(fact.in_bad or 0, 'CPU')}, and {fact.good.name} {fact.in_good}",
        evidence=["That is the least of the machine's CPUs, the process's affinity and its control group's quota."],
        fixes=[fix("give it as many, as with srun's --cpus-per-task, mpirun's --bind-to or docker's --cpus")],
    )


def _threads(count: int | None) -> str:
    return counted(count, "thread") if count else "one thread for each CPU"
