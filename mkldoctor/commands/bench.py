"""`bench`: which GEMM back end is fastest here, at these shapes?"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from mkldoctor.bench import backends
from mkldoctor.bench.facts import BackendCrash, BackendFailure
from mkldoctor.bench.rounds import Progress, run_races
from mkldoctor.bench.trial import Trial, for_timing
from mkldoctor.discovery.describe import Describer
from mkldoctor.errors import InputError, require_linux
from mkldoctor.finding import Evidence, Finding, Report, Unknown, merged, unanswered
from mkldoctor.load.check import check_loading
from mkldoctor.load.check_import import check_import
from mkldoctor.load.scan import ScanRequest
from mkldoctor.pipeline import judge_facts
from mkldoctor.sections import Details, Problem
from mkldoctor.target import Target

SHAPES = ((4, 512, 512), (5, 512, 512), (5, 512, 1536), (5, 512, 2048), (5, 2048, 512))
# A shape that is meant as (m, k, n) can be huge as a batch: (2048, 2048, 2048) would be 100 GB.
_MAX_FLOPS_IN_A_BATCH, _MAX_BYTES_IN_A_BATCH = 50e9, 256e6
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
    chosen, refusals = _backends(describer, given)
    variants = [{}, compare] if compare else [{}]
    trials = [Trial(backend, target, variables, timeout) for backend in chosen for variables in variants]
    problems, skipped = _problems(shapes or SHAPES, trials)
    races = run_races(describer, trials, problems, progress)
    details = Details(contestants=[trial.contestant for trial in trials], races=races)
    failures: dict[str, Report] = {}  # one that fails with and without the compared variables is reported once
    for trial in trials:
        if trial.failure and trial.backend.path not in failures:
            failures[trial.backend.path] = _explained(trial, trial.failure, timeout)
    report = merged([Report(unknown=skipped, details=details), *refusals, *failures.values()])
    if races or report.status in ("error", "unknown"):
        return report
    reason = (
        "none of them could run" if trials else "no MKL, oneDNN, OpenBLAS or framework found; name one, or --python"
    )
    return merged([report, unanswered(InputError("nothing was timed", reason))])


def _backends(describer: Describer, given: Sequence[str]) -> tuple[list[backends.Backend], list[Report]]:
    chosen, refusals = [] if given else backends.found(describer), []
    for name in given:
        try:
            chosen += backends.named(describer, name)
        except InputError as error:
            refusals.append(unanswered(error))
    return list({describer.real(backend.path): backend for backend in chosen}.values()), refusals


def _problems(
    shapes: Sequence[tuple[int, int, int]], trials: Sequence[Trial]
) -> tuple[list[Problem], tuple[Unknown, ...]]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    problems, skipped = [], []
    for problem in (Problem(shape, batched) for batched in (False, True) for shape in dict.fromkeys(shapes)):
        if not (tasks := sum(len(trial.tasks(problem)) for trial in trials)):
            continue
        if problem.batched and (problem.flops > _MAX_FLOPS_IN_A_BATCH or problem.memory > _MAX_BYTES_IN_A_BATCH):
            skipped.append(Unknown(str(problem), "too large a batch to time, so it was left out"))
        elif (needed := problem.memory * tasks * _COPIES_IN_A_CHILD) > memory:
            reason = f"needs about {needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f}"
            skipped.append(Unknown(str(problem), reason, named=True))
        else:
            problems.append(problem)
    return problems, tuple(skipped)


def _explained(trial: Trial, failure: BackendFailure, seconds: float) -> Report:
    """A library that was merely found, and does not start by itself, may well work inside its own program."""
    backend = trial.backend
    if isinstance(failure, BackendCrash):
        if trial.is_unsupported:
            return Report(unknown=(Unknown(failure.who, failure.outcome, backend.named),))
        if backend.kind == "library" and not (backend.named or failure.task):
            why = failure.last_lines[-1].rstrip(".") if failure.last_lines else f"it {failure.outcome}"
            reason = f"not timed: {why}. Try: {failure.check_command.commands()[0]}"
            return Report(unknown=(Unknown(failure.who, reason),))
    causes = [cause.with_evidence(Evidence(failure.description)) for cause in _load_errors(trial, failure, seconds)]
    return Report(tuple(causes)) if causes else judge_facts([failure])


def _load_errors(trial: Trial, failure: BackendFailure, seconds: float) -> list[Finding]:
    """What `check` would say, since that names a cause and a cure."""
    if isinstance(failure, BackendCrash) and failure.timed_out:
        return []
    if trial.backend.kind == "framework":
        report = check_import(trial.target, trial.backend.arguments, seconds)
    else:
        report = check_loading(trial.target, ScanRequest(named=[trial.backend.path]))
    return [finding for finding in report.findings if finding.severity == "error"]
