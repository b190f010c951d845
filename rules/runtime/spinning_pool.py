"""OpenMP's threads burn CPU time in a wait loop, while nothing computes.

An idle worker spins for a moment and then sleeps. `OMP_WAIT_POLICY=active`, `KMP_BLOCKTIME=infinite`,
`KMP_LIBRARY=turnaround` or a large `GOMP_SPINCOUNT` make it spin for good, which takes cores from every other process.

Let the workers sleep, unless the job has the machine to itself and its parallel regions are short.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.hangs.facts import SpinningPool
from mkldoctor.runtime.stacks.frames import call_chain
from mkldoctor.text import counted, listed

rule = Rule(__name__)


@rule.on(SpinningPool)
def spins(fact: SpinningPool) -> Finding:
    settings = [f"{name}={fact.setup.variables[name]}" for name in fact.settings]
    if settings:
        sleep = fix("let idle threads sleep", *(fact.setup.export(name, None) for name in fact.settings))
    else:
        sleep = fix("have waiting threads sleep at once", fact.setup.export("OMP_WAIT_POLICY", "passive"))
    return rule.finding(
        fact,
        f"{fact.who} keeps {counted(fact.threads, 'thread')} spinning in {fact.runtime} while nothing computes",
        evidence=[
            f"{listed(settings)} keeps them from sleeping" if settings else None,
            f"process {fact.pid}: spinning in {call_chain(fact.stack)}",
        ],
        fixes=[sleep],
    )
