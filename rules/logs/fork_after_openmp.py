"""A process forked after OpenMP had started its threads.

A child gets only the thread that forked. libgomp does not notice, so the child's first parallel region waits for ever;
Numba sees it coming and says `fork() called from a process already using GNU OpenMP`. Intel's runtime does handle a
fork, but release 2019.5 aborts in that handler with `OMP: Error #13 ... z_Linux_util.cpp`.

Start workers with `spawn` or `forkserver`, or keep OpenMP to one thread.
For the abort, move to another release of intel-openmp.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.runtime.hangs.facts import WorkersLostInFork
from mkldoctor.runtime.stacks.frames import call_chain

rule = Rule(__name__)  # its messages are in the catalogue


@rule.on(WorkersLostInFork)
def child_waits(fact: WorkersLostInFork) -> Finding:
    if "python" in fact.who:
        avoid = 'start workers without forking: call multiprocessing.set_start_method("spawn"), or "forkserver", first'
    else:
        avoid = "fork before the first parallel region, or have the child exec a program"
    return rule.finding(
        fact,
        f"{fact.who} hangs: it forked after GNU OpenMP had started its threads, and the child waits for them for ever",
        evidence=[
            f"process {fact.pid}, forked and with no program of its own, waits in {call_chain(fact.stack)}",
            "A child gets only the thread that forked, and libgomp does not notice.",
            f"To keep the threads, {avoid}.",
        ],
        fixes=[_without_threads(fact), fix(avoid)],
        cautions=["KMP_INIT_AT_FORK does nothing here: libgomp ignores it."],
    )


def _without_threads(fact: WorkersLostInFork) -> Fix:
    setup = fact.setup
    caller = next((frame for frame in fact.stack if frame.family != "openmp" and not frame.is_language_runtime), None)
    if caller and caller.family == "mkl" and fact.mkl_chooses_layer:
        return fix("have MKL compute without OpenMP", setup.export("MKL_THREADING_LAYER", "SEQUENTIAL"))
    if caller and caller.family == "mkl":
        return fix("keep MKL to one thread", setup.export("MKL_NUM_THREADS", "1"))
    # Unlike OMP_NUM_THREADS, the limit also holds for code that asks for a number of threads.
    one_thread = (setup.export(name, "1") for name in ("OMP_NUM_THREADS", "OMP_THREAD_LIMIT"))
    return fix("keep OpenMP to one thread", *one_thread)
