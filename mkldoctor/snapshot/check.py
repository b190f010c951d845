"""Compare GOOD with one BAD or with many, and hand the facts to the pipeline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from mkldoctor.discovery.facts import Owner
from mkldoctor.fact import Collected
from mkldoctor.finding import SEVERITIES, Finding, Report, Unknown
from mkldoctor.load.check_project import as_activated
from mkldoctor.pipeline import Diagnose, judge
from mkldoctor.report.redaction import without_secrets
from mkldoctor.sections import Checked, ComparedGroup, Details
from mkldoctor.snapshot.comparison import Comparison
from mkldoctor.snapshot.facts import Side
from mkldoctor.snapshot.groups import NamedGroup
from mkldoctor.snapshot.model import RecordedFinding
from mkldoctor.snapshot.reading import as_report
from mkldoctor.snapshot.stored_side import stored_side
from mkldoctor.target import Target

if TYPE_CHECKING:
    from mkldoctor.snapshot.record import Inspection

_ONLY_A_REPORT = "a report of `check`, so variables, CPU, limits, builds and most packages were not compared"
_NOTHING_LOADED = "it has no Python environment and no program; name one: `mkldoctor snapshot [--root IMAGE] PROGRAM`"


def compare_groups(good: NamedGroup, others: Sequence[NamedGroup]) -> Report:
    findings: list[Finding] = []
    unknown = list(_gaps(good))
    groups = [ComparedGroup(good.name, "good", tuple(good.members), ())]
    for bad in others:
        is_partial = good.first.snapshot.is_from_a_report or bad.first.snapshot.is_from_a_report
        comparison = Comparison(_side(good, is_partial), _side(bad, is_partial))
        findings += _judged(comparison, bad.first.inspection).findings
        unknown += _gaps(bad)
        groups.append(ComparedGroup(bad.name, "bad", tuple(bad.members), tuple(comparison.differences)))
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    compared = Checked("snapshots", sum(len(group.members) for group in groups))
    report = Report(tuple(findings), tuple(unknown), Details(groups=groups)).covering(compared)
    for group in (good, *others):
        if inspection := group.first.inspection:  # an image has secrets that this shell does not know
            report = without_secrets(report, inspection.target.variables)
    return report


def _judged(comparison: Comparison, inspection: Inspection | None) -> Report:
    """Fixes can be tried only where BAD was looked at just now."""
    collected = Collected(comparison.facts())
    if not inspection:
        return judge(collected)
    return as_activated(judge(collected, partial(_try_fixes, comparison, inspection)), inspection.target)


def _side(group: NamedGroup, is_partial: bool) -> Side:
    snapshot = as_report(group.first.snapshot) if is_partial else group.first.snapshot
    if not (inspection := group.first.inspection):
        return stored_side(group.name, group.first.snapshot)._replace(snapshot=snapshot)
    describer = inspection.describer

    def owner(name: str) -> Owner | None:
        return describer.owner(inspection.packages[name]) if name in inspection.packages else None

    own_fixes = {finding.key: finding.fixes for finding in inspection.report.findings}
    return Side(group.name, snapshot, describer.setup, owner, own_fixes)


def _gaps(group: NamedGroup) -> Iterator[Unknown]:
    """What its snapshot could not see cannot be said to be alike."""
    snapshot = group.first.snapshot
    if snapshot.is_from_a_report:
        yield Unknown(group.name, _ONLY_A_REPORT)
    elif not (snapshot.environment or snapshot.importers):
        yield Unknown(group.name, _NOTHING_LOADED, named=True)
        return
    yield from (gap._replace(subject=f"{group.name}: {gap.subject}") for gap in snapshot.unknown)


def _try_fixes(
    comparison: Comparison, inspection: Inspection, findings: list[Finding], diagnose: Diagnose
) -> list[Finding]:
    """The loader model can refute the fix of a failure. It says nothing of results and speed."""
    from mkldoctor.elf import ElfError
    from mkldoctor.verify.model import try_in_model

    def failures(recorded: Sequence[RecordedFinding]) -> list[Finding]:
        return diagnose(Collected(list(comparison.new_findings(recorded))))

    def recheck(changed: Target) -> list[Finding]:
        return failures(inspection.findings_on(changed))

    keys = {finding.key for finding in failures(comparison.bad.snapshot.findings)}
    failing = [finding for finding in findings if finding.key in keys]
    try:
        tried = try_in_model(failing, inspection.target, recheck, lambda fix: False)
    except ElfError:  # a file with a damaged table takes part, so no trial can vouch for a fix
        return findings
    return [*tried, *(finding for finding in findings if finding.key not in keys)]
