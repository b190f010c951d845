"""A process forked after OpenMP had started its threads.

A child gets only the thread that forked. libgomp does not notice, so the child's first parallel region waits for ever;
Numba sees it coming and says `fork() called from a process already using GNU OpenMP`. Intel's runtime does handle a
fork, but release 2019.5 aborts in that handler with `OMP: Error #13 ... z_Linux_util.cpp`.

Start workers with `spawn` or `forkserver`. For the abort, move to another release of intel-openmp.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.logs.run_messages import ForkedWithOpenMp, OpenMpAssertion
from mkldoctor.rules.fixes import from_log

rule = Rule(__name__)
_SPAWN = fix('start workers without forking: call multiprocessing.set_start_method("spawn"), or "forkserver", first')


@rule.on(ForkedWithOpenMp)
def threads_are_gone(fact: ForkedWithOpenMp) -> Finding:
    is_backtrace = fact.sign == "backtrace"
    return rule.finding(
        fact,
        "if this process hangs and is a forked child, it waits for libgomp threads that did not survive the fork"
        if is_backtrace
        else "the process forked after GNU OpenMP had started its threads, which do not survive a fork",
        evidence=[from_log.tell("export OMP_NUM_THREADS=1", "makes such a hang go away")] if is_backtrace else [],
        fixes=[
            _SPAWN,
            fix("keep OpenMP to one thread", fact.setup.export("OMP_NUM_THREADS", "1"))
            if is_backtrace
            else fix(
                "have Numba use threads that survive a fork", fact.setup.export("NUMBA_THREADING_LAYER", "forksafe")
            ),
        ],
        cautions=["KMP_INIT_AT_FORK does nothing here: libgomp ignores it."],
        severity="warning" if is_backtrace else "error",
    )


@rule.on(OpenMpAssertion)
def faulty_handler(fact: OpenMpAssertion) -> Finding | None:
    if not fact.source.startswith("z_Linux"):
        return None
    return rule.finding(
        fact,
        "Intel's OpenMP aborted in a forked worker, a known fault of intel-openmp 2019.5",
        evidence=[from_log.tell(from_log.listing(fact.clues, "openmp"), "shows the release")],
        fixes=[
            fix("do not restart the runtime in a forked child", fact.setup.export("KMP_INIT_AT_FORK", "FALSE")),
            from_log.upgrade(fact.clues, "intel-openmp", "to a release without the fault"),
            _SPAWN,
        ],
        likelihood=70,
    )
