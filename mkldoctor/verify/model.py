"""Try each fix in the loader model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from mkldoctor.actions.packages import Install
from mkldoctor.finding import Finding, Fix
from mkldoctor.target import Target
from mkldoctor.verify import MAX_FIXES
from mkldoctor.verify.apply import applied

Recheck = Callable[[Target], Iterable[Finding]]


def try_in_model(
    findings: Sequence[Finding], target: Target, recheck: Recheck, is_undone: Callable[[Fix], bool]
) -> list[Finding]:
    """The findings, with each fix that cures marked, and each that does not left out.

    `is_undone` tells the fixes that a coming install would undo. One of those is kept, beside the others.
    """
    before = _problems(findings)
    tried = []
    for finding in findings:
        if finding.severity != "info":
            undone = [fix for fix in finding.fixes if is_undone(fix)]
            lasting = [fix for fix in finding.fixes if fix not in undone]
            cures = partial(_cures, finding, target=target, recheck=recheck, before=before)
            finding = replace(finding, fixes=(*cures(undone)[:1], *cures(lasting)))
        tried.append(finding)
    return _folded(tried)


def _cures(
    finding: Finding, fixes: Sequence[Fix], target: Target, recheck: Recheck, before: Mapping[str, str]
) -> list[Fix]:
    kept: list[Fix] = []
    incomplete: list[Fix] = []
    for fix in fixes:
        if len(kept) == MAX_FIXES:
            break
        if any(other.verified and fix.actions[: len(other.actions)] == other.actions for other in kept):
            continue  # it only adds to what already cures
        if (changed := applied(fix.actions, target)) is None:
            kept.append(fix)
            continue
        after = _problems(recheck(changed))
        new_subjects = [subject for key, subject in after.items() if key not in before]
        if finding.key in after or (finding.subject and finding.subject in new_subjects):
            # The atlas knows only part of what a package holds, so it cannot refute putting all of it back.
            if any(isinstance(action, Install) and action.again for action in fix.actions):
                kept.append(fix)
        elif new_subjects:  # it removes this cause, and meets another that was hidden or is its own doing
            incomplete.append(fix.extended(" (another failure follows: run the check again)"))
        else:
            kept.append(fix.proven_by("model"))
    if not any(fix.actions and not fix.last_resort for fix in kept):
        kept += incomplete[:1]
    return sorted(kept, key=lambda fix: (fix.last_resort, not fix.actions))[:MAX_FIXES]


def _folded(findings: Iterable[Finding]) -> list[Finding]:
    """What the same actions cure has one cause, and the likeliest rule names it."""
    causes: dict[object, Finding] = {}
    for number, finding in enumerate(findings):
        cure = finding.fixes[0].actions if finding.fixes else ()
        is_proven = bool(cure) and finding.fixes[0].verified
        cause = (None if is_proven else finding.rule, finding.severity, cure or number)
        if earlier := causes.get(cause):
            likelier, other = sorted((earlier, finding), key=lambda candidate: -candidate.likelihood)
            finding = likelier.absorbing(other)
        causes[cause] = finding
    return list(causes.values())


def _problems(findings: Iterable[Finding]) -> dict[str, str]:
    """The subject of each error and warning, by its key."""
    return {finding.key: finding.subject for finding in findings if finding.severity != "info"}
