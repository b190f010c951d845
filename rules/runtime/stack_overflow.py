"""A thread ran out of stack, and the process died of SIGSEGV.

Local arrays live on the stack, and under OpenMP so do a Fortran routine's arrays and every private variable. The main
thread's stack grows up to `ulimit -s`. An OpenMP worker's is fixed when it starts, at a few megabytes unless
`OMP_STACKSIZE` says more; `ulimit -s unlimited` does not enlarge it, and may even shrink it.

Give the thread more, or move large arrays to the heap. No size is enough for a recursion that never ends.
"""

from collections import Counter

from mkldoctor.actions.base import Action
from mkldoctor.actions.resource_limits import SetStackLimit
from mkldoctor.atlas.products import KMP_RUNTIMES
from mkldoctor.atlas.thread_pools import OPENMP_STACK, VENDORS_STACKS
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, Likelihood, fix
from mkldoctor.runtime.crashes.facts import Crash, StackOverflow

rule = Rule(__name__)
_MIB = 1 << 20
_SMALLEST_SUGGESTION = 64 * _MIB  # it costs addresses, and memory only where it is used
_RECURSION_FROM = 10  # frames at one call


@rule.on(Crash)
def out_of_stack(fact: Crash) -> Finding | None:
    if not (overflow := fact.overflow):
        return None
    runtime = overflow.starter.product if overflow.starter and overflow.starter.family == "openmp" else None
    thread = "its main thread" if overflow.is_main else f"a worker of {runtime.title}" if runtime else "a thread"
    repeated, depth = Counter(fact.stack).most_common(1)[0]
    is_recursion = depth >= _RECURSION_FROM
    size = max(_SMALLEST_SUGGESTION, 1 << (2 * overflow.needed - 1).bit_length())
    enlarge = _enlarge(fact, overflow, size, runtime.key if runtime else None)
    if is_recursion:
        cause = f"{repeated} calls itself, over and over"
        fixes = [fix("end the recursion, if it has no end"), enlarge.introduced("if it is merely deep, ")]
    else:
        cause = f"it needs at least {_in_mib(overflow.needed)}" if overflow.needed > overflow.size else ""
        fixes = [enlarge, fix(f"or keep the large arrays of {fact.culprit} on the heap")]
    return rule.finding(
        fact,
        f"{fact.who} crashed: {thread} overflowed its stack of {_in_mib(overflow.size)} in {fact.culprit}",
        evidence=[cause],
        fixes=fixes,
        cautions=["`ulimit -s unlimited` does not reach OpenMP's workers."] if runtime else [],
        likelihood=Likelihood.HIGH,
    )


def _enlarge(fact: Crash, overflow: StackOverflow, size: int, runtime: str | None) -> Fix:
    """Every thread of a team runs the same code, so the others need as much as the one that fell first."""
    is_in_openmp = runtime or any(frame.family == "openmp" for frame in fact.stack)
    if not (overflow.is_main or runtime):
        return fix(
            f"start that thread with a stack of {_in_mib(size)}, by pthread_attr_setstacksize or threading.stack_size"
        )
    actions: list[Action] = []
    if is_in_openmp:
        has_precedence = runtime in (*KMP_RUNTIMES, None)  # in libgomp, the standard variable wins
        own = [name for name in VENDORS_STACKS if has_precedence and name in fact.setup.variables]
        actions += [fact.setup.export(name, f"{size // _MIB}M") for name in own or [OPENMP_STACK]]
    if overflow.is_main or (overflow.soft_limit and overflow.soft_limit < overflow.needed):
        limit = min(size, overflow.hard_limit or size)
        if limit > overflow.needed and not overflow.is_limited_by_job:
            actions.append(SetStackLimit(limit))
        elif overflow.is_main:
            where = "where the job sets it" if overflow.is_limited_by_job else "its hard limit too, which takes root"
            return fix(f"raise `ulimit -s` to {size // 1024}, {where}", *actions)
    return fix(f"give {'each thread' if is_in_openmp else 'it'} a stack of {_in_mib(size)}", *actions)


def _in_mib(size: int) -> str:
    return f"{round(size / _MIB, 1):g} MiB"
