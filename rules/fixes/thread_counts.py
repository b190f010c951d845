"""Size a job's thread pools so that they fit its CPUs."""

from __future__ import annotations

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.atlas.thread_pools import sizing_variables, thread_count
from mkldoctor.finding import Fix, fix
from mkldoctor.rules.fixes.run_settings import change
from mkldoctor.runtime.run_context import RunSetting
from mkldoctor.runtime.thread_budget.facts import BusyPools
from mkldoctor.text import counted


def too_high(fact: BusyPools, threads: int) -> list[RunSetting]:
    """The settings that ask the busy pools for more than this."""
    names = dict.fromkeys(name for variables in _variables_by_pool(fact).values() for name in variables)
    return [setting for setting in fact.context.among(*names) if thread_count(setting.value) > threads]


def limit_pools(fact: BusyPools, threads: int) -> Fix:
    summary = f"use {counted(threads, 'thread')}" + (" in each process" if len(fact.processes) > 1 else "")
    variables_by_pool = _variables_by_pool(fact)
    if any(_is_sized_by_a_call(fact, pool, names, threads) for pool, names in variables_by_pool.items()):
        return fix(f"{summary}: change the program's call of set_num_threads() or the like, which overrules variables")
    # A pool's last variable is the one that all its users fall back on.
    unset = dict.fromkeys(
        RunSetting(names[-1], "") for names in variables_by_pool.values() if names and not fact.context.among(names[-1])
    )
    cure = change(fact.context, summary, [*too_high(fact, threads), *unset], str(threads))
    if all(variables_by_pool.values()):
        return cure
    if threads == 1 and {mkl.TBB_THREAD, mkl.RT} <= set(map(stem, fact.libraries)):
        return cure.extended("; TBB reads no variable", fact.context.setup.export("MKL_THREADING_LAYER", "SEQUENTIAL"))
    return cure.extended("; TBB reads no variable, so limit it in the program, with tbb::global_control")


def _variables_by_pool(fact: BusyPools) -> dict[str, tuple[str, ...]]:
    return {pool: sizing_variables(pool, fact.libraries) for process in fact.processes for pool in process.pools}


def _is_sized_by_a_call(fact: BusyPools, pool: str, names: tuple[str, ...], wanted: int) -> bool:
    """Whether variables that ask for few enough threads are already there, and not obeyed."""
    settings = fact.context.among(*names)
    if not (settings and settings[-1].name == names[-1]):
        return False
    asked = max(thread_count(setting.value) for setting in settings)
    largest = max(process.pools.get(pool, 0) // process.callers + 1 for process in fact.processes)
    return 0 < asked <= wanted and largest > asked
