"""Try each fix in the model before it is shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from mkldoctor.actions import Install
from mkldoctor.finding import Finding, Fix
from mkldoctor.target import Target
from mkldoctor.verify.apply import applied

MAX_FIXES = 3
Judge = Callable[[Target], Iterable[Finding]]


def verified(findings: Sequence[Finding], target: Target, judge: Judge) -> list[Finding]:
    """The findings, with each fix that cures marked, and each that does not left out."""
    before = _problems(findings)
    tried = (
        replace(finding, fixes=_tried(finding, target, judge, before)) if finding.severity != "info" else finding
        for finding in findings
    )
    return _folded(tried)


def _folded(findings: Iterable[Finding]) -> list[Finding]:
    """What the same commands cure has one cause, and the likeliest rule names it."""
    causes: dict[object, Finding] = {}
    for number, finding in enumerate(findings):
        cure = tuple(finding.fixes[0].commands) if finding.fixes else ()
        is_tried = bool(cure) and finding.fixes[0].verified
        key = (None if is_tried else finding.rule, finding.severity, cure or number)
        if first := causes.get(key):
            first, second = sorted((first, finding), key=lambda one: -one.likelihood)
            finding = replace(first, evidence=tuple(dict.fromkeys(first.evidence + second.evidence)))
        causes[key] = finding
    return list(causes.values())


def _tried(finding: Finding, target: Target, judge: Judge, before: set[tuple[str, str]]) -> tuple[Fix, ...]:
    kept: list[Fix] = []
    partial: list[Fix] = []
    for fix in finding.fixes:
        if len(kept) == MAX_FIXES:
            break
        if any(other.verified and fix.actions[: len(other.actions)] == other.actions for other in kept):
            continue  # it only adds to what already cures
        if (changed := applied(fix.actions, target)) is None:
            kept.append(fix)
            continue
        after = _problems(judge(changed))
        if any(subject == finding.subject for _, subject in after - before) or (finding.rule, finding.subject) in after:
            # The atlas knows only part of what a package holds, so it cannot refute putting all of it back.
            kept += [fix] * any(isinstance(action, Install) and action.again for action in fix.actions)
            continue
        if after <= before:
            kept.append(fix._replace(verified=True))
        else:  # it removes this cause, and meets another that was hidden or is its own doing
            partial.append(fix._replace(summary=f"{fix.summary} (another failure follows: run the check again)"))
    if not any(fix.actions and not fix.last_resort for fix in kept):
        kept += partial[:1]
    return tuple(sorted(kept, key=lambda fix: (fix.last_resort, not fix.actions)))[:MAX_FIXES]


def _problems(findings: Iterable[Finding]) -> set[tuple[str, str]]:
    return {(finding.rule, finding.subject) for finding in findings if finding.severity != "info"}
