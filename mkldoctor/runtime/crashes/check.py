"""From the crashes of a job to their causes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.discovery.describe import Describer
from mkldoctor.finding import Evidence, Finding, as_alternatives
from mkldoctor.fs import FileSystem
from mkldoctor.load.running_process import target_of_process
from mkldoctor.pipeline import judge_facts
from mkldoctor.runtime.crashes.capture import CrashRecord
from mkldoctor.runtime.crashes.describe import by_place, describe_crash
from mkldoctor.runtime.crashes.facts import Crash
from mkldoctor.runtime.crashes.load_causes import load_causes, may_come_from_loading
from mkldoctor.runtime.job_variables import JobVariables

_MAX_PLACES = 5


def judge_crashes(
    records: Sequence[CrashRecord], printed: Sequence[Finding], variables: JobVariables, *, job_succeeded: bool
) -> list[Finding]:
    """`printed` holds the errors that the job's output shows."""
    findings: list[Finding] = []
    for alike in by_place(records)[-_MAX_PLACES:]:
        state = alike[0].process
        target = target_of_process(FileSystem(), state.arguments[0], state.variables, state.cwd)
        crash = describe_crash(alike, Describer(target), job_succeeded=job_succeeded)
        causes = load_causes(crash, state, target) if may_come_from_loading(crash) else []
        findings += (variables.at_the_source(finding, state) for finding in _explained(crash, causes, printed))
    return _merged_by_cause(findings)


def _explained(crash: Crash, causes: Sequence[Finding], printed: Sequence[Finding]) -> Sequence[Finding]:
    own = judge_facts([crash]).findings
    where = [Evidence(line) for line in crash.footnotes]
    is_deliberate = crash.signal == "SIGABRT" and not (crash.sender or crash.has_damaged_memory)
    if printed and is_deliberate and not causes:  # whoever aborts says why first
        return [printed[0].with_evidence(*where), *printed[1:]]
    if not causes:
        return own
    causes = [replace(cause.with_evidence(*where), severity=crash.severity) for cause in causes]
    if crash.culprit.family and all(cause.confidence == "certain" for cause in causes):
        return causes
    return as_alternatives([*causes, *own])


def _merged_by_cause(findings: Sequence[Finding]) -> list[Finding]:
    """One cause can crash the workers of a job in several places."""
    firsts: dict[str, Finding] = {}
    for finding in findings:
        firsts.setdefault(finding.key, finding)
    return list(firsts.values())
