"""A process forked after OpenMP had started its threads.

A child gets only the thread that forked. libgomp does not notice, so the child's first parallel region waits for ever;
Numba sees it coming and says `fork() called from a process already using GNU OpenMP`. Intel's runtime does handle a
fork, but release 2019.5 aborts in that handler with `OMP: Error #13 ... z_Linux_util.cpp`.

Start workers with `spawn` or `forkserver`. For the abort, move to another release of intel-openmp.
"""

from dataclasses import dataclass
from typing import Literal

from mkldoctor.atlas.packages import INTEL_OPENMP
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.openmp import OpenMpAssertion
from mkldoctor.logs.patterns import PatternTable
from mkldoctor.rules.evidence import checks
from mkldoctor.rules.fixes import installs

rule = Rule(__name__)
patterns = PatternTable()
_SPAWN = fix('start workers without forking: call multiprocessing.set_start_method("spawn"), or "forkserver", first')


@dataclass(frozen=True)
class ForkedWithOpenMp(Message):
    sign: Literal["refusal", "backtrace"]

    @property
    def is_aside(self) -> bool:
        return self.sign == "backtrace"


patterns.means(
    ForkedWithOpenMp("refusal"),
    "already using gnu openmp",
    r"fork\(\) called from a process already using GNU",
    "Terminating: fork() called from a process already using GNU OpenMP, this is unsafe.",
)
patterns.means(
    ForkedWithOpenMp("refusal"),
    "forking a process",
    r"Forking a process while a parallel region is active",
    "OMP: Warning #190: Forking a process while a parallel region is active is potentially unsafe.",
)
# Idle workers wait in gomp_barrier_wait_end all day; only the team's barrier holds up the thread that started them.
patterns.means(
    ForkedWithOpenMp("backtrace"),
    "gomp_team_",
    r"\bgomp_team_(?:barrier_wait_end|start|end)\b",
    "#2  gomp_team_barrier_wait_end (bar=0x55d0, state=0) at config/linux/bar.c:112",
)
patterns.means(
    ForkedWithOpenMp("backtrace"),
    "/libgomp",
    r"^#[0-3] .{0,200} from \S{0,500}/libgomp",
    "#0  0x00007f3c in ?? () from /usr/lib/x86_64-linux-gnu/libgomp.so.1",
)


@rule.on(ForkedWithOpenMp)
def threads_are_gone(fact: ForkedWithOpenMp) -> Finding:
    is_backtrace = fact.sign == "backtrace"
    return rule.finding(
        fact,
        "if this process hangs and is a forked child, it waits for libgomp threads that did not survive the fork"
        if is_backtrace
        else "the process forked after GNU OpenMP had started its threads, which do not survive a fork",
        evidence=[Evidence.check_by("export OMP_NUM_THREADS=1", "makes such a hang go away")] if is_backtrace else [],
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
        evidence=[checks.installed_version(fact.setup, "openmp", "shows the release")],
        fixes=[
            fix("do not restart the runtime in a forked child", fact.setup.export("KMP_INIT_AT_FORK", "FALSE")),
            installs.upgrade(installs.guessed_owner(fact.setup, INTEL_OPENMP), "to a release without the fault"),
            _SPAWN,
        ],
    )
