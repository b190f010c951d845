"""Medians, ratios and the winner, if there is one outside the noise."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from mkldoctor.bench.cpu_contention import usable_cpus
from mkldoctor.bench.facts import Sample
from mkldoctor.sections import Contestant, Problem, Race, Timing

# Two processes of the same library differ by a few percent for as long as they live, which no spread shows.
_MIN_LEAD = 1.1
_MIN_SHARE_OF_PAIRS = 0.9
_MAX_WAITING = 0.2  # of its time
_MAX_CROWDING = 0.2  # of a CPU


def timing_of(
    contestant: Contestant, call: str, back_end: str | None, samples: Sequence[Sample], cpus_taken: float
) -> Timing:
    seconds = tuple(sample.seconds for sample in samples)
    low, median, high = statistics.quantiles(seconds, method="inclusive")
    # Threads also wait for each other. That belongs to their time, so it takes other programs to excuse it.
    spare = max(0, usable_cpus() - contestant.threads) if contestant.threads else 0
    waited = statistics.median(sample.waiting for sample in samples) > _MAX_WAITING
    disturbed = waited and cpus_taken > spare + _MAX_CROWDING
    spread = (high - low) / 2 / median
    return Timing(contestant.name, call, bool(contestant.variables), back_end, median, spread, seconds, disturbed)


def beats(timing: Timing, other: Timing) -> bool:
    """By a margin, and in nearly every pairing of their samples. This assumes nothing about the shape of the noise."""
    if other.disturbed or timing.seconds * _MIN_LEAD > other.seconds:
        return False
    pairs = [ours < theirs for ours in timing.samples for theirs in other.samples]
    return sum(pairs) >= _MIN_SHARE_OF_PAIRS * len(pairs)


def scored(problem: Problem, timings: Sequence[Timing]) -> Race:
    ranked = sorted((_with_ratio(timing, timings) for timing in timings), key=lambda timing: timing.seconds)
    ranked = [timing._replace(leads=not beats(ranked[0], timing)) for timing in ranked]
    has_winner = len(ranked) > 1 and sum(timing.leads for timing in ranked) == 1
    return Race(problem.shape, problem.batched, tuple(ranked), ranked[0].label if has_winner else None)


def _with_ratio(timing: Timing, timings: Sequence[Timing]) -> Timing:
    for plain in timings:
        if (
            timing.compared
            and not plain.compared
            and (plain.contestant, plain.call) == (timing.contestant, timing.call)
        ):
            is_noise = not (beats(timing, plain) or beats(plain, timing))
            return timing._replace(ratio=timing.seconds / plain.seconds, ratio_is_noise=is_noise)
    return timing
