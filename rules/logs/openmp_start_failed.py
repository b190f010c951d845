"""An OpenMP runtime or OpenBLAS could not get the threads, CPUs or shared memory that it starts with.

They start a thread for each core of the host, even in a container that may have only a few. `Thread creation failed`
and `OMP: Error #34` mean that a limit on processes or memory was reached. An assertion in `kmp_affinity.cpp` means that
the runtime misread the CPUs, and `Can't open SHM` that `/dev/shm` is missing or full.

Ask for fewer threads, turn pinning off, or give the container what is missing.
"""

from dataclasses import dataclass

from mkldoctor.atlas.packages import INTEL_OPENMP
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.openmp import OpenMpAssertion, ThreadsRefused
from mkldoctor.logs.patterns import PatternTable
from mkldoctor.rules.fixes import installs

rule = Rule(__name__)
patterns = PatternTable()


@dataclass(frozen=True)
class SharedMemoryRefused(Message):
    """An OpenMP runtime cannot use /dev/shm."""


patterns.means(
    SharedMemoryRefused(),
    "open shm|size of shm",
    r"Can't (?:open|set size of) SHM",
    "OMP: Error #179: Function Can't open SHM2 failed:",
)


@rule.on(ThreadsRefused)
def limit_reached(fact: ThreadsRefused) -> Finding | None:
    if fact.forbidden:
        return None
    variable = "OPENBLAS_NUM_THREADS" if fact.runtime == "OpenBLAS" else "OMP_NUM_THREADS"
    return rule.finding(
        fact,
        f"{fact.runtime} could not start its threads: a limit on processes or memory is reached",
        evidence=[
            "This is not a fault of MKL or of any library: each worker process starts a thread for every core.",
            Evidence.check_by("ulimit -u -v; cat /sys/fs/cgroup/pids.max", "shows the limits"),
        ],
        fixes=[
            fix("ask for fewer threads", fact.setup.export(variable, "1")),
            fix("raise the job's or container's limit"),
        ],
    )


@rule.on(OpenMpAssertion)
def assertion(fact: OpenMpAssertion) -> Finding:
    return rule.finding(
        fact,
        f"the OpenMP runtime gave up in {fact.source}, most often over CPUs that a container, job or VM restricts",
        evidence=[Evidence.check_by("nproc; nproc --all", "prints two different numbers under such a restriction")],
        fixes=[
            fix("stop it from pinning threads", fact.setup.export("KMP_AFFINITY", "disabled")),
            installs.upgrade(installs.guessed_owner(fact.setup, INTEL_OPENMP), "to one that knows newer CPUs"),
        ],
    )


@rule.on(SharedMemoryRefused)
def no_shared_memory(fact: SharedMemoryRefused) -> Finding:
    return rule.finding(
        fact,
        "the OpenMP runtime cannot register itself in /dev/shm, which is missing, full or closed to it",
        evidence=[Evidence.check_by("df -h /dev/shm; ls -ld /dev/shm", "shows which")],
        fixes=[
            fix("give the container or sandbox a writable /dev/shm, as `docker run --shm-size=1g` does"),
            fix("if only MKL uses it, run MKL without OpenMP", fact.setup.export("MKL_THREADING_LAYER", "SEQUENTIAL")),
        ],
    )
