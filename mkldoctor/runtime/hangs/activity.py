"""What a thread is doing, by its samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from mkldoctor.runtime.hangs.sampling import ProcessSamples
from mkldoctor.runtime.stacks.frames import Frame, outside_runtime
from mkldoctor.runtime.stacks.naming import FrameNamer
from mkldoctor.runtime.stacks.threads import FUTEX, ThreadSample
from mkldoctor.sections import ThreadState


class ObservedThread(NamedTuple):
    samples: Sequence[ThreadSample]  # one for each round that it lived through, with named frames

    @property
    def last(self) -> ThreadSample:
        return self.samples[-1]

    @property
    def stack(self) -> tuple[Frame, ...]:
        return self.last.stack

    @property
    def state(self) -> ThreadState:
        states = [_state(sample) for sample in self.samples]
        return "running" if "running" in states else states[-1]

    @property
    def is_still(self) -> bool:
        """It slept from the first sample to the last."""
        return self.state == "waiting" and self.samples[0].switches == self.last.switches

    @property
    def always_spins(self) -> bool:
        """In OpenMP."""
        return all(sample.is_in_spin_loop and _is_in_openmp(sample) for sample in self.samples)

    @property
    def spins_in_one_place(self) -> bool:
        """It has not been back in its caller between the samples, and what it waits on has not changed."""
        words = {word for sample in self.samples for word in sample.words_in_view.items()}
        is_unchanged = len(words) == len({address for address, _ in words})
        return self.always_spins and is_unchanged and len({sample.caller_state for sample in self.samples}) == 1

    @property
    def always_waits_in_openmp(self) -> bool:
        """Asleep or spinning."""
        return all(_waits_in_openmp(sample) for sample in self.samples)

    @property
    def is_openmp_worker(self) -> bool:
        starter = outside_runtime(self.stack[::-1])
        return starter is not None and starter.family == "openmp"

    def is_in(self, *functions: str) -> bool:
        """Whether a function that starts with one of these is on its stack."""
        return any(frame.function and frame.function.startswith(functions) for frame in self.stack)


def observed_threads(process: ProcessSamples, namer: FrameNamer) -> list[ObservedThread]:
    """Those that are still there, the main thread first."""
    threads = []
    for tid in process.rounds[-1]:
        samples = (one_round[tid] for one_round in process.rounds if tid in one_round)
        threads.append(ObservedThread([sample._replace(stack=namer.named(sample.stack)) for sample in samples]))
    return threads


def _state(sample: ThreadSample) -> ThreadState:
    if sample.state == "T":
        return "stopped"
    if sample.is_in_spin_loop and _is_in_openmp(sample):
        return "spinning"
    is_held_by_tracer = sample.state == "t" and sample.system_call is None
    if not (sample.state == "R" or is_held_by_tracer):
        return "waiting"
    return "spinning" if any(frame.is_mpi for frame in sample.stack) else "running"  # MPI polls for its messages


def _is_in_openmp(sample: ThreadSample) -> bool:
    frame = outside_runtime(sample.stack)
    return frame is not None and frame.family == "openmp"


def _waits_in_openmp(sample: ThreadSample) -> bool:
    return _is_in_openmp(sample) and (sample.is_in_spin_loop or sample.system_call == FUTEX)
