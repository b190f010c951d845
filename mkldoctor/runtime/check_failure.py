"""Why did a child fail?"""

from __future__ import annotations

from mkldoctor.child import ChildResult
from mkldoctor.finding import Evidence, Report
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.facts import FailedCommand

_LAST_LINES, _WIDTH = 3, 400


def judge_failure(what: str, result: ChildResult, framework: str = "") -> Report:
    """What `explain` makes of its output; and the bare failure, unless that is an error already."""
    from mkldoctor.explanations.log import explain_log

    causes = explain_log([result.output]).findings
    if causes and causes[0].severity == "error":
        first = causes[0].with_evidence(Evidence(f"{what} {result.outcome}"))
        return Report((first, *causes[1:]))
    lines = [line.strip()[:_WIDTH] for line in result.output.splitlines() if line.strip()]
    fact = FailedCommand(what, result.outcome, tuple(lines[-_LAST_LINES:]), result.status is None, framework)
    return Report((*judge_facts([fact]).findings, *causes))
