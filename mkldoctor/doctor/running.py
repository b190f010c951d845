"""`run`: watch a command, then say what it used."""

from __future__ import annotations

import signal
from collections.abc import Sequence
from typing import NamedTuple

from mkldoctor.doctor.checking import require_linux
from mkldoctor.doctor.failures import judge_failure
from mkldoctor.doctor.using import how_well, judge_usage
from mkldoctor.facts.usage import Expectation
from mkldoctor.finding import Report, Unknown, merged
from mkldoctor.gather.run.relay import relay
from mkldoctor.gather.run.witness import Witness
from mkldoctor.target import Target
from mkldoctor.text import command_line


class Outcome(NamedTuple):
    report: Report
    stopped_by: int | None  # the signal with which the user ended it


def run(command: Sequence[str], expected: Sequence[Expectation], output: int) -> Outcome:
    """`output` is the descriptor that gets the command's standard output."""
    require_linux()
    target = Target.open()
    relayed = relay(command, target.variables, output)
    witness = Witness(target, relayed.sightings, command)
    reports = [Report(details={"usage": relayed.usage})]
    if relayed.stopped_by:
        reason = f"stopped by {signal.Signals(relayed.stopped_by).name}, so this is only what ran until then"
        reports += [how_well(witness, relayed.usage), Report(unknown=(Unknown(command[0], reason, named=True),))]
    elif relayed.ended.status:
        reports += [judge_failure(command_line(command), relayed.ended), how_well(witness, relayed.usage)]
    else:
        reports.append(judge_usage(witness, relayed.usage, expected))
    if relayed.left_running:
        reports.append(Report(unknown=(Unknown(command[0], "it left a process running, which was not waited for"),)))
    return Outcome(merged(reports), relayed.stopped_by)
