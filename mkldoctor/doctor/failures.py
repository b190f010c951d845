"""Why did a child fail?"""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.facts.run import FailedCommand
from mkldoctor.finding import Report
from mkldoctor.gather.child import Ended
from mkldoctor.rules import diagnose

_LAST_LINES, _WIDTH = 3, 400


def judge_failure(what: str, ended: Ended) -> Report:
    """What `explain` makes of its output; and the bare failure, unless that is an error already."""
    from mkldoctor.doctor.pasted import explain_text

    causes = explain_text([ended.output]).findings
    if causes and causes[0].severity == "error":
        first = replace(causes[0], evidence=(*causes[0].evidence, f"{what} {ended.outcome}"))
        return Report((first, *causes[1:]))
    lines = [line.strip()[:_WIDTH] for line in ended.output.splitlines() if line.strip()]
    fact = FailedCommand(what, ended.outcome, tuple(lines[-_LAST_LINES:]), timed_out=ended.status is None)
    return Report((*diagnose([fact], "run"), *causes))
