"""`run`: watch a command, then say what it used."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from typing import NamedTuple

from mkldoctor.errors import require_linux
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.runtime.check_failure import judge_failure
from mkldoctor.runtime.check_usage import how_well, judge_usage
from mkldoctor.runtime.expectation import Expectation
from mkldoctor.runtime.observer import RunObserver
from mkldoctor.runtime.supervisor import supervise
from mkldoctor.target import Target
from mkldoctor.text import command_line


class RunResult(NamedTuple):
    report: Report
    stopped_by: int | None  # the signal with which the user ended it


def run(command: Sequence[str], expected: Sequence[Expectation], output: int) -> RunResult:
    """`output` is the descriptor that gets the command's standard output."""
    require_linux()
    target = Target.open()
    supervised = supervise(command, target.variables, output)
    observer = RunObserver(target, supervised.snapshots, command)
    reports = [Report(details={"usage": supervised.usage})]
    if supervised.stopped_by:
        reason = f"stopped by {signal.Signals(supervised.stopped_by).name}, so this is only what ran until then"
        reports += [how_well(observer, supervised.usage), Report(unknown=(Unknown(command[0], reason, named=True),))]
    elif supervised.result.status:
        reports += [judge_failure(command_line(command), supervised.result), how_well(observer, supervised.usage)]
    else:
        reports.append(judge_usage(observer, supervised.usage, expected))
    if supervised.left_running:
        reports.append(Report(unknown=(Unknown(command[0], "it left a process running, which was not waited for"),)))
    return RunResult(merged(reports), supervised.stopped_by)
