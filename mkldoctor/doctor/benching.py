"""`bench`: which GEMM back end is fastest here, at these shapes?"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mkldoctor.doctor.checking import require_linux, unanswered
from mkldoctor.doctor.loading import examine, examine_import
from mkldoctor.errors import InputError
from mkldoctor.facts.bench import Breakdown, Dropout, Problem
from mkldoctor.finding import Finding, Report, Unknown, merged
from mkldoctor.gather.bench import entrants
from mkldoctor.gather.bench.lane import Lane, for_timing
from mkldoctor.gather.bench.racing import Progress, run_races
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.load.inspection import Question
from mkldoctor.rules import diagnose
from mkldoctor.target import Target

SHAPES = ((4, 512, 512), (5, 512, 512), (5, 512, 1536), (5, 512, 2048), (5, 2048, 512))
# A shape that is meant as (m, k, n) can be huge as a batch: (2048, 2048, 2048) would be 100 GB.
_MOST_FLOPS_IN_A_BATCH, _MOST_BYTES_IN_A_BATCH = 50e9, 256e6
_COPIES_IN_A_CHILD = 3


def bench(
    *given: str,
    python: str | None = None,
    shapes: Sequence[tuple[int, int, int]] = (),
    threads: int | None = None,
    compare: Mapping[str, str] | None = None,
    timeout: float = 60,
    progress: Progress = lambda done, doing: None,
) -> Report:
    """Time the `given` libraries, folders and frameworks, or else all that can be found."""
    require_linux()
    target = for_timing(Target.open(python=python), threads)
    describer = Describer(target)
    field, refusals = _field(describer, given)
    variants = [{}, compare] if compare else [{}]
    lanes = [Lane(entrant, target, variables, timeout) for entrant in field for variables in variants]
    problems, skipped = _problems(shapes or SHAPES, lanes)
    races = run_races(describer, lanes, problems, progress)
    details = {"contestants": [lane.contestant for lane in lanes], "races": races}
    dropouts: dict[str, Report] = {}  # one that fails with and without the compared variables is reported once
    for lane in lanes:
        if lane.dropout and lane.entrant.path not in dropouts:
            dropouts[lane.entrant.path] = _explained(lane, lane.dropout, timeout)
    report = merged([Report(unknown=skipped, details=details), *refusals, *dropouts.values()])
    if races or report.status in ("error", "unknown"):
        return report
    reason = "none of them could run" if lanes else "no MKL, oneDNN, OpenBLAS or framework found; name one, or --python"
    return merged([report, unanswered(InputError("nothing was timed", reason))])


def _field(describer: Describer, given: Sequence[str]) -> tuple[list[entrants.Entrant], list[Report]]:
    field, refusals = [] if given else entrants.found(describer), []
    for name in given:
        try:
            field += entrants.named(describer, name)
        except InputError as error:
            refusals.append(unanswered(error))
    return list({describer.real(entrant.path): entrant for entrant in field}.values()), refusals


def _problems(
    shapes: Sequence[tuple[int, int, int]], lanes: Sequence[Lane]
) -> tuple[list[Problem], tuple[Unknown, ...]]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    problems, skipped = [], []
    for problem in (Problem(shape, batched) for batched in (False, True) for shape in dict.fromkeys(shapes)):
        if not (tasks := sum(len(lane.tasks(problem)) for lane in lanes)):
            continue
        if problem.batched and (problem.flops > _MOST_FLOPS_IN_A_BATCH or problem.memory > _MOST_BYTES_IN_A_BATCH):
            skipped.append(Unknown(str(problem), "too large a batch to time, so it was left out"))
        elif (needed := problem.memory * tasks * _COPIES_IN_A_CHILD) > memory:
            reason = f"needs about {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f}"
            skipped.append(Unknown(str(problem), reason, named=True))
        else:
            problems.append(problem)
    return problems, tuple(skipped)


def _explained(lane: Lane, dropout: Dropout, seconds: float) -> Report:
    """A library that was merely found, and does not start by itself, may well work inside its own program."""
    entrant = lane.entrant
    if isinstance(dropout, Breakdown):
        if lane.is_unsupported:
            return Report(unknown=(Unknown(dropout.who, dropout.outcome, entrant.named),))
        if entrant.kind == "library" and not (entrant.named or dropout.task):
            why = dropout.last_lines[-1].rstrip(".") if dropout.last_lines else f"it {dropout.outcome}"
            reason = f"not timed: {why}. Try: {dropout.check_command}"
            return Report(unknown=(Unknown(dropout.who, reason),))
    symptoms = tuple(diagnose([dropout], "run"))
    seen = [symptom.summary for symptom in symptoms]
    causes = tuple(replace(cause, evidence=(*cause.evidence, *seen)) for cause in _load_errors(lane, dropout, seconds))
    return Report(causes or symptoms)


def _load_errors(lane: Lane, dropout: Dropout, seconds: float) -> list[Finding]:
    """What `check` would say, since that names a cause and a cure."""
    if isinstance(dropout, Breakdown) and dropout.timed_out:
        return []
    if lane.entrant.kind == "framework":
        report = examine_import(lane.target, lane.entrant.arguments, seconds)
    else:
        report = examine(lane.target, Question(named=[lane.entrant.path]))
    return [finding for finding in report.findings if finding.severity == "error"]
