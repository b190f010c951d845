"""From samples of some processes to where their threads sit, and why they are stuck if they are."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.discovery.describe import Describer
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.fs import FileSystem
from mkldoctor.load.running_process import target_of_process
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.hangs.activity import ObservedThread, observed_threads
from mkldoctor.runtime.hangs.facts import Unfinished
from mkldoctor.runtime.hangs.patterns import HangPatterns
from mkldoctor.runtime.hangs.sampling import ProcessSamples
from mkldoctor.runtime.job_variables import JobVariables
from mkldoctor.runtime.stacks.frames import outline
from mkldoctor.runtime.stacks.naming import FrameNamer
from mkldoctor.sections import ThreadGroup, ThreadState
from mkldoctor.target import Binaries


class ThreadExaminer:
    def __init__(self, processes: Sequence[ProcessSamples]) -> None:
        stale = [path for process in processes if process.state for path in process.state.stale_files]
        namers = {root: FrameNamer(Binaries(FileSystem(root)), stale) for root in {each.root for each in processes}}
        self._processes = [(process, observed_threads(process, namers[process.root])) for process in processes]

    def judge(self, variables: JobVariables | None = None) -> Report:
        reports = [_judge_process(process, threads, variables) for process, threads in self._processes]
        groups = [group for process, threads in self._processes for group in _grouped(process, threads)]
        return merged([*reports, Report(details={"threads": groups})] if groups else reports)

    def unfinished(self, what: str) -> Unfinished:
        threads = [thread for _, threads in self._processes for thread in threads]
        computing = tuple(_place(thread) for thread in threads if thread.state == "running")
        waiting = tuple(_place(threads[0]) for _, threads in reversed(self._processes))
        return Unfinished(what, computing, waiting)


def _judge_process(process: ProcessSamples, threads: list[ObservedThread], variables: JobVariables | None) -> Report:
    state, subject = process.state, f"process {process.pid} ({process.name})"
    if not state:
        return Report(unknown=(Unknown(subject, f"where its threads are cannot be read: {process.refusal}"),))
    target = target_of_process(FileSystem(process.root), state.arguments[0], state.variables, state.cwd)
    hang = HangPatterns(state, threads, Describer(target)).first()
    findings = judge_facts([hang]).findings if hang else ()
    if variables:
        findings = tuple(variables.at_the_source(finding, state) for finding in findings)
    if all(thread.stack for thread in threads):
        return Report(findings)
    return Report(findings, (Unknown(subject, "a thread that runs could not be paused to see where it is"),))


def _grouped(process: ProcessSamples, threads: list[ObservedThread]) -> list[ThreadGroup]:
    places: dict[tuple[ThreadState, tuple[str, ...]], list[int]] = {}
    for thread in threads:
        places.setdefault((thread.state, _telling_frames(thread)), []).append(thread.last.tid)
    return [ThreadGroup(process.pid, process.name, tuple(tids), *place) for place, tids in places.items()]


def _telling_frames(thread: ObservedThread) -> tuple[str, ...]:
    """A place in the C library that has no name says less than its caller."""
    frames = outline(thread.stack)
    return tuple(map(str, [frame for frame in frames if frame.function or not frame.is_language_runtime] or frames))


def _place(thread: ObservedThread) -> str:
    """The call into MPI, or the code that computes or has asked to wait."""
    into_mpi = [frame for frame in reversed(thread.stack) if frame.is_mpi]
    own = [frame for frame in thread.stack if frame.is_application or frame.computes]
    frame = next(iter((*into_mpi, *own, *thread.stack)), None)
    return str(frame) if frame else "a place that could not be read"
