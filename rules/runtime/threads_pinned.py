"""The threads of a pool are all bound to one core, while other CPUs stand idle.

`mpirun` and `srun` bind each rank to a core unless told how many it needs. `OMP_PLACES`, `KMP_AFFINITY` and
`GOMP_CPU_AFFINITY` can name one core for all threads. Like `OMP_PROC_BIND`, they also bind the main thread, and every
process that it starts afterwards inherits that one core.

Remove the binding, or give each process as many cores as it has threads.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.rules.evidence.thread_pools import pools_at_work
from mkldoctor.rules.fixes.run_settings import change, origin
from mkldoctor.rules.fixes.thread_counts import limit_pools
from mkldoctor.runtime.thread_budget.facts import BusyPools, is_crowded
from mkldoctor.text import counted, listed

rule = Rule(__name__)


@rule.on(BusyPools)
def on_one_core(fact: BusyPools) -> Finding | None:
    if not fact.is_pinning_at_fault:
        return None
    process, cpus = fact.pinned[0], fact.unpinned.cpus
    core = listed([str(cpu) for cpu in sorted(process.cpus)])
    cure = _unbind(fact)
    if is_crowded(fact.threads, cpus):
        cure = cure.then(limit_pools(fact, fact.threads_each(cpus)), ", and ")
    return rule.finding(
        fact,
        f"{process.threads} threads are pinned to one core, of the {counted(cpus, 'CPU')} that the job may use",
        evidence=[
            f"the threads of process {process.pid} may run only on CPU {core}",
            f"{len(fact.pinned)} processes are bound like this" if len(fact.pinned) > 1 else None,
            *pools_at_work(fact),
            *map(origin, fact.bindings),
        ],
        fixes=[cure],
    )


def _unbind(fact: BusyPools) -> Fix:
    setup = fact.context.setup
    if fact.launcher == "open-mpi":
        return fix(
            "stop Open MPI from binding each rank to a core, as `mpirun --bind-to none` does",
            setup.export("OMPI_MCA_hwloc_base_binding_policy", "none"),  # up to Open MPI 4
            setup.export("PRTE_MCA_hwloc_default_binding_policy", "none"),
        )
    if fact.bindings:
        return change(fact.context, "let the threads spread", fact.bindings, "", unset=True)
    if fact.launcher == "slurm":
        return fix(f"give each task its CPUs, with `srun --cpus-per-task={fact.pinned[0].threads}`")
    return fix("take out the taskset, numactl or sched_setaffinity() that binds the process")
