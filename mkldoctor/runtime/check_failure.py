"""Why did a child fail?"""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.child import ChildResult
from mkldoctor.engine import diagnose
from mkldoctor.finding import Report
from mkldoctor.runtime.facts import FailedCommand

_LAST_LINES, _WIDTH = 3, 400


def judge_failure(what: str, result: ChildResult) -> Report:
    """What `explain` makes of its output; and the bare failure, unless that is an error already."""
    from mkldoctor.explanations.log import explain_text

    causes = explain_text([result.output]).findings
    if causes and causes[0].severity == "error":
        first = replace(causes[0], evidence=(*causes[0].evidence, f"{what} {result.outcome}"))
        return Report((first, *causes[1:]))
    lines = [line.strip()[:_WIDTH] for line in result.output.splitlines() if line.strip()]
    fact = FailedCommand(what, result.outcome, tuple(lines[-_LAST_LINES:]), timed_out=result.status is None)
    return Report((*diagnose([fact], "runtime"), *causes))
