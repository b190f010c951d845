"""Time the back ends in shuffled rounds, so that a drift in the machine's speed affects all alike."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from mkldoctor.bench import cpu_contention, scoring
from mkldoctor.bench.trial import Trial
from mkldoctor.discovery.describe import Describer
from mkldoctor.sections import Problem, Race, Timing

MIN_ROUNDS, MAX_ROUNDS = 5, 15
_SECONDS_A_TASK = 0.25  # once the average contestant's samples add up to this, the fewest rounds will do

Progress = Callable[[float, str], None]  # the share that is done, and what is going on


def run_races(
    describer: Describer, trials: Sequence[Trial], problems: Sequence[Problem], progress: Progress
) -> list[Race]:
    """Also leaves each trial that dropped out with the reason."""
    cpus_taken: dict[Problem, float] = {}
    steps = len(trials) + len(problems) + len(trials)
    with ExitStack() as workers:
        for step, trial in enumerate(trials):
            progress(step / steps, f"starting {trial.backend.title}")
            workers.enter_context(trial.worker)
            trial.start()
        _number_duplicate_names(trials)
        for step, problem in enumerate(problems, len(trials)):
            progress(step / steps, f"timing {problem}")
            cpus_taken[problem] = _race(trials, problem)
        for step, trial in enumerate(trials, len(trials) + len(problems)):
            progress(step / steps, f"tracing {trial.contestant.name}")
            trial.finish(partial(_library_at, describer, trials))
    timings = {problem: _timings(trials, problem, cpus_taken[problem]) for problem in problems}
    return [scoring.scored(problem, timings[problem]) for problem in problems if timings[problem]]


def _race(trials: Sequence[Trial], problem: Problem) -> float:
    """Returns how many CPUs other programs kept busy meanwhile."""
    for trial in trials:
        trial.prepare(problem)
    turns = [(trial, task) for trial in trials for task in trial.tasks(problem)]
    children = [trial.worker.pid for trial in trials if not trial.failure]
    before = cpu_contention.cpu_usage(children)
    order = random.Random(0)  # so that nobody always follows the same neighbour
    for rounds in range(1, MAX_ROUNDS + 1):
        order.shuffle(turns)
        for trial, task in turns:
            trial.sample(task)
        spent = sum(sample.seconds for trial, task in turns for sample in trial.samples.get(task, ()))
        if rounds >= MIN_ROUNDS and spent >= _SECONDS_A_TASK * len(turns):
            break
    return cpu_contention.cpu_usage(children).cpus_taken_since(before)


def _timings(trials: Sequence[Trial], problem: Problem, cpus_taken: float) -> list[Timing]:
    return [
        scoring.timing_of(
            trial.contestant,
            trial.backend.calls[task[0]],
            trial.detected.back_ends.get(task),
            trial.samples[task],
            cpus_taken,
        )
        for trial in trials
        for task in trial.tasks(problem)
    ]


def _library_at(describer: Describer, trials: Sequence[Trial], path: str) -> tuple[str, str] | None:
    """A back end that is also a contestant goes by the same name."""
    if not (product := describer.product(path)):
        return None
    names = (trial.contestant.name for trial in trials if describer.real(trial.backend.path) == path)
    return product.family, next(names, None) or describer.library(path).title


def _number_duplicate_names(trials: Sequence[Trial]) -> None:
    """Two copies of one release become `#1` and `#2`. Both trials of a compared pair keep one name."""
    names = {trial.backend.path: trial.contestant.name for trial in reversed(trials)}
    copies, seen = Counter(names.values()), Counter[str]()
    for path, name in reversed(names.items()):
        seen[name] += 1
        names[path] = f"{name} #{seen[name]}" if copies[name] > 1 else name
    for trial in trials:
        trial.contestant = trial.contestant._replace(name=names[trial.backend.path])
