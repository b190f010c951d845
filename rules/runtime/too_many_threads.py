"""oneDNN or MKL runs more threads than the process has CPUs for.

OpenMP counts the machine's cores and knows nothing of a container's CPU quota; and an `OMP_NUM_THREADS` from a bigger
machine is obeyed to the letter. The surplus threads spin at barriers, waiting for others that are not being run.

Set the thread count to the CPUs that are really there.
"""

from mkldoctor.atlas.framework_switches import THREAD_COUNTS
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.rules.fixes.run_settings import change, origin
from mkldoctor.runtime.facts import LibraryActivity
from mkldoctor.runtime.run_context import RunSetting
from mkldoctor.text import counted

rule = Rule(__name__)


@rule.on(LibraryActivity)
def over_the_limit(fact: LibraryActivity) -> Finding | None:
    limit, threads = fact.context.limit, fact.usage.threads or _asked_of_openmp(fact)
    if not limit or threads <= limit.cpus:
        return None
    culprits = [setting for setting in fact.context.among(*THREAD_COUNTS) if _count(setting) > limit.cpus]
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
        (_count(setting) for setting in fact.context.among("OMP_NUM_THREADS") if is_openmp and setting.inherited),
        default=0,
    )


def _count(setting: RunSetting) -> int:
    outermost = setting.value.partition(",")[0]
    return int(outermost) if outermost.isdecimal() and len(outermost) < 9 else 0
