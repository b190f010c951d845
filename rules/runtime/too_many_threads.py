"""A job's thread pools run more threads than it has CPUs for.

OpenMP counts the machine's cores and knows nothing of a container's CPU quota; and an `OMP_NUM_THREADS` from a bigger
machine is obeyed to the letter. The surplus threads spin at barriers, waiting for others that are not being run.
Every process sizes its pools as if it were alone, so eight workers on eight CPUs run 64 threads.

Divide the CPUs that are really there among the processes.
"""

from mkldoctor.atlas.framework_switches import THREAD_COUNTS
from mkldoctor.atlas.thread_pools import thread_count
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.evidence.thread_pools import pools_at_work
from mkldoctor.rules.fixes.run_settings import change, origin
from mkldoctor.rules.fixes.thread_counts import limit_pools, too_high
from mkldoctor.runtime.facts import LibraryActivity
from mkldoctor.runtime.run_context import RunSetting
from mkldoctor.runtime.thread_budget.facts import BusyPools
from mkldoctor.text import counted

rule = Rule(__name__)


@rule.on(BusyPools)
def over_the_budget(fact: BusyPools) -> Finding | None:
    if fact.is_pinning_at_fault:
        return None
    limit = fact.limit
    each = fact.threads_each(limit.cpus)
    culprits = too_high(fact, each)
    return rule.finding(
        fact,
        f"{_who(fact)} share {counted(limit.cpus, 'CPU')}" + (f": {culprits[0]} is too high" if culprits else ""),
        evidence=[*pools_at_work(fact), f"the limit of {limit.cpus} comes from {limit.source}", *map(origin, culprits)],
        fixes=[limit_pools(fact, each)],
    )


def _who(fact: BusyPools) -> str:
    processes, sizes = len(fact.processes), {process.threads for process in fact.processes}
    if processes == 1:
        return f"{fact.threads} threads"
    if len(sizes) == 1:
        return f"{processes} processes of {sizes.pop()} threads each, {fact.threads} in all,"
    return f"{fact.threads} threads in {processes} processes"


@rule.on(LibraryActivity)
def over_the_limit(fact: LibraryActivity) -> Finding | None:
    limit, threads = fact.context.limit, fact.usage.threads or _asked_of_openmp(fact)
    if not limit or threads <= limit.cpus:
        return None
    culprits = [setting for setting in fact.context.among(*THREAD_COUNTS) if thread_count(setting.value) > limit.cpus]
    is_tensorflow_pool = fact.usage.threading == "threadpool" and "tensorflow" in fact.context.frameworks
    unset = RunSetting("TF_NUM_INTRAOP_THREADS" if is_tensorflow_pool else "OMP_NUM_THREADS", "")
    return rule.finding(
        fact,
        f"{threads} threads share {counted(limit.cpus, 'CPU')}" + (f": {culprits[0]} is too high" if culprits else ""),
        evidence=[
            f"{fact.usage.title} runs {threads} threads",
            f"the limit of {limit.cpus} comes from {limit.source}",
            *map(origin, culprits),
            "A call such as set_num_threads() overrules the variables." if not culprits else None,
        ],
        fixes=[change(fact.context, f"use {counted(limit.cpus, 'thread')}", culprits or [unset], str(limit.cpus))],
        subject="",  # so that oneDNN and MKL in one process make one finding
    )


def _asked_of_openmp(fact: LibraryActivity) -> int:
    """Before 2.6 oneDNN does not print its thread count."""
    is_openmp = fact.usage.library == "onednn" and fact.usage.threading in (None, "OpenMP")
    return max(
        (
            thread_count(setting.value)
            for setting in fact.context.among("OMP_NUM_THREADS")
            if is_openmp and setting.inherited
        ),
        default=0,
    )
