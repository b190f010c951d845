"""Why did a child fail?"""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.child import ChildResult
from mkldoctor.finding import Evidence, Finding, Report
from mkldoctor.formats.credentials import last_lines
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.facts import FailedCommand


def judge_failure(what: str, result: ChildResult, framework: str = "") -> Report:
    """What `explain` makes of its output; and the bare failure, unless that is an error already."""
    return as_failure(what, result, printed_causes(result), framework)


def printed_causes(result: ChildResult) -> Sequence[Finding]:
    from mkldoctor.explanations.log import explain_log

    return explain_log([result.output]).findings


def as_failure(what: str, result: ChildResult, causes: Sequence[Finding], framework: str = "") -> Report:
    if causes and causes[0].severity == "error":
        first = causes[0].with_evidence(Evidence(f"{what} {result.outcome}"))
        return Report((first, *causes[1:]))
    fact = FailedCommand(what, result.outcome, last_lines(result.output), result.status is None, framework)
    return Report((*judge_facts([fact]).findings, *causes))
