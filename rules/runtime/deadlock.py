"""Threads wait for each other, or for a thread that is gone, so the process will never go on.

mkldoctor reads each mutex's owner, and reports a cycle of them, or a mutex whose owner has ended or was left behind by
a fork. It also reports a process whose every thread waits inside OpenMP: at a barrier that not all of them reach, or
on a lock that is never released.

Mend the code that the finding names. A waiting thread alone is no sign of this.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.runtime.hangs.facts import LockCycle, LockWait, OpenMpStandstill, OrphanedLock
from mkldoctor.runtime.stacks.frames import call_chain

rule = Rule(__name__)


@rule.on(LockCycle)
def cycle(fact: LockCycle) -> Finding:
    if len(fact.waits) == 1:
        cause, advice = "a thread waits for a mutex that it holds itself", "release it first, or make it recursive"
    else:
        cause, advice = "its threads wait for each other's mutexes", "take those mutexes in the same order everywhere"
    return rule.finding(
        fact,
        f"{fact.who} is deadlocked in {fact.caller}: {cause}",
        evidence=map(_line, fact.waits),
        fixes=[fix(advice)],
    )


@rule.on(OrphanedLock)
def owner_gone(fact: OrphanedLock) -> Finding:
    if fact.is_fork:
        cause = "it was forked while another thread held a mutex, which nobody in the child can release"
        advice = "fork before threads start, or start workers with spawn or forkserver, or guard it by pthread_atfork"
    else:
        cause, advice = "the thread that holds a mutex has ended", "release that mutex on every way out of the thread"
    return rule.finding(
        fact, f"{fact.who} is deadlocked in {fact.caller}: {cause}", evidence=[_line(fact.wait)], fixes=[fix(advice)]
    )


@rule.on(OpenMpStandstill)
def all_in_openmp(fact: OpenMpStandstill) -> Finding:
    return rule.finding(
        fact,
        f"{fact.who} is deadlocked in {fact.caller}: every thread waits inside OpenMP, and none is left to wake them",
        evidence=[f"waiting in {call_chain(stack)}" for stack in fact.stacks],
        fixes=[fix("look there for a barrier that not every thread reaches, or a lock taken twice or never released")],
    )


def _line(wait: LockWait) -> str:
    return f"thread {wait.tid} waits for a mutex of thread {wait.owner}, in {call_chain(wait.stack)}"
