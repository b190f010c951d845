"""Let the contestants take turns, so that a machine that slows down slows them all alike."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from mkldoctor.facts.bench import Problem, Race, Timing
from mkldoctor.gather.bench import crowding, scoring
from mkldoctor.gather.bench.lane import Lane
from mkldoctor.gather.describe import Describer

FEWEST_ROUNDS, MOST_ROUNDS = 5, 15
_SECONDS_A_TASK = 0.25  # once the average contestant's samples add up to this, the fewest rounds will do

Progress = Callable[[float, str], None]  # the share that is done, and what is going on


def run_races(
    describer: Describer, lanes: Sequence[Lane], problems: Sequence[Problem], progress: Progress
) -> list[Race]:
    """Also leaves each lane that dropped out with the reason."""
    cpus_taken: dict[Problem, float] = {}
    steps = len(lanes) + len(problems) + len(lanes)
    with ExitStack() as workers:
        for step, lane in enumerate(lanes):
            progress(step / steps, f"starting {lane.entrant.title}")
            workers.enter_context(lane.worker)
            lane.start()
        _number_namesakes(lanes)
        for step, problem in enumerate(problems, len(lanes)):
            progress(step / steps, f"timing {problem}")
            cpus_taken[problem] = _race(lanes, problem)
        for step, lane in enumerate(lanes, len(lanes) + len(problems)):
            progress(step / steps, f"tracing {lane.contestant.name}")
            lane.finish(partial(_library_at, describer, lanes))
    timings = {problem: _timings(lanes, problem, cpus_taken[problem]) for problem in problems}
    return [scoring.scored(problem, timings[problem]) for problem in problems if timings[problem]]


def _race(lanes: Sequence[Lane], problem: Problem) -> float:
    """Returns how many CPUs other programs kept busy meanwhile."""
    for lane in lanes:
        lane.prepare(problem)
    turns = [(lane, task) for lane in lanes for task in lane.tasks(problem)]
    children = [lane.worker.pid for lane in lanes if not lane.dropout]
    before = crowding.reading(children)
    order = random.Random(0)  # so that nobody always follows the same neighbour
    for rounds in range(1, MOST_ROUNDS + 1):
        order.shuffle(turns)
        for lane, task in turns:
            lane.sample(task)
        spent = sum(sample.seconds for lane, task in turns for sample in lane.samples.get(task, ()))
        if rounds >= FEWEST_ROUNDS and spent >= _SECONDS_A_TASK * len(turns):
            break
    return crowding.reading(children).cpus_taken_since(before)


def _timings(lanes: Sequence[Lane], problem: Problem, cpus_taken: float) -> list[Timing]:
    return [
        scoring.timing(
            lane.contestant,
            lane.entrant.calls[task[0]],
            lane.testimony.back_ends.get(task),
            lane.samples[task],
            cpus_taken,
        )
        for lane in lanes
        for task in lane.tasks(problem)
    ]


def _library_at(describer: Describer, lanes: Sequence[Lane], path: str) -> tuple[str, str] | None:
    """A back end that is also a contestant goes by the same name."""
    if not (product := describer.product(path)):
        return None
    names = (lane.contestant.name for lane in lanes if describer.real(lane.entrant.path) == path)
    return product.family, next(names, None) or describer.library(path).title


def _number_namesakes(lanes: Sequence[Lane]) -> None:
    """Two copies of one release become `#1` and `#2`. Both lanes of a compared pair keep one name."""
    names = {lane.entrant.path: lane.contestant.name for lane in reversed(lanes)}
    copies, seen = Counter(names.values()), Counter[str]()
    for path, name in reversed(names.items()):
        seen[name] += 1
        names[path] = f"{name} #{seen[name]}" if copies[name] > 1 else name
    for lane in lanes:
        lane.contestant = lane.contestant._replace(name=names[lane.entrant.path])
