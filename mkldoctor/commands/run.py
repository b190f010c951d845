"""`run`: watch a command, then say what it used."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from mkldoctor.cleanup import KILLED_BY
from mkldoctor.errors import require_linux
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.runtime.check_outcome import JobOutcome
from mkldoctor.runtime.check_usage import how_well, judge_usage, without_false_blame
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.kernel_listener import listening
from mkldoctor.runtime.observer import RunObserver
from mkldoctor.runtime.process_tree import variables_at_start
from mkldoctor.runtime.script_settings import scripts_of
from mkldoctor.runtime.supervisor import Job, supervise
from mkldoctor.runtime.thread_budget.check import judge_crowding
from mkldoctor.target import Target


class RunResult(NamedTuple):
    report: Report
    stopped_by: int | None  # the signal with which the user ended it


def run(
    command: Sequence[str],
    expected: Sequence[Expectation],
    output: int,
    *,
    timeout: float | None = None,
    count_kernels: bool = True,
) -> RunResult:
    """`output` is the descriptor that gets the command's standard output."""
    require_linux()
    target = Target.open()
    variables = _users_variables(target)
    scripts = scripts_of(target.fs, command, target.cwd)
    needs_onednn = any(wanted.library == "onednn" for wanted in expected)
    with listening(variables, scripts, needs_onednn) if count_kernels else nullcontext() as listener:
        supervised = supervise(Job(command, variables, output, timeout, listener))
    if supervised.stopped_by and supervised.is_output_stalled:
        raise SystemExit(KILLED_BY + supervised.stopped_by)
    mkl_log = listener.mkl_log.path if listener and listener.mkl_log else None
    observer = RunObserver(target, supervised.snapshots, command, mkl_log, supervised.trace.is_log_cut_short)
    reports = [Report(details={"usage": supervised.usage})] if listener else []
    reports.append(JobOutcome(target, command, supervised).judge())
    if supervised.stopped_by:
        reason = f"stopped by {signal.Signals(supervised.stopped_by).name}, so this is only what ran until then"
        reports += [how_well(observer, supervised.usage), Report(unknown=(Unknown(command[0], reason, named=True),))]
    elif supervised.result.status != 0:
        reports.append(how_well(observer, supervised.usage))
    elif listener:
        reports.append(judge_usage(observer, supervised.usage, expected))
    if supervised.left_running:
        reports.append(Report(unknown=(Unknown(command[0], "it left a process running, which was not waited for"),)))
    report = merged(reports)
    if listener and listener.adds_onednn_lines and not listener.mutes_onednn:
        report = without_false_blame(report, observer, supervised.result)
    if supervised.crowding:  # the whole job's budget replaces what each library says of its own threads
        report = merged([report.without(["too-many-threads"]), judge_crowding(target, supervised.crowding, command)])
    return RunResult(report, supervised.stopped_by)


def _users_variables(target: Target) -> dict[str, str]:
    """In the C locale, Python sets LC_CTYPE for itself as it starts."""
    variables = dict(target.variables)
    with suppress(OSError):
        if (locale := variables_at_start().get("LC_CTYPE")) is None:
            variables.pop("LC_CTYPE", None)
        else:
            variables["LC_CTYPE"] = locale
    return variables
