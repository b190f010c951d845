"""Try each fix in the loader model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from mkldoctor.actions.packages import Install
from mkldoctor.atlas.products import stem
from mkldoctor.finding import Finding, Fix, leading
from mkldoctor.target import Target
from mkldoctor.verify import MAX_FIXES
from mkldoctor.verify.apply import applied
from mkldoctor.verify.consistency import agreeing
from mkldoctor.verify.install import breaks_a_dependant
from mkldoctor.verify.limits import libraries_switched_to, model_can_vouch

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
    return _together(agreeing(_folded(tried), target), target, recheck)


def _cures(
    finding: Finding, fixes: Sequence[Fix], target: Target, recheck: Recheck, before: Mapping[str, str]
) -> list[Fix]:
    kept: list[Fix] = []
    curing: list[Fix] = []
    incomplete: list[Fix] = []
    for fix in fixes:
        if sum(bool(other.actions) for other in kept) == MAX_FIXES:
            break
        installs = [action for action in fix.actions if isinstance(action, Install)]
        if any(_adds_to(fix, other) for other in curing) or any(breaks_a_dependant(one, target) for one in installs):
            continue
        if (changed := applied(fix.actions, target)) is None:
            kept.append(fix)
            continue
        after = [found for found in recheck(changed) if found.severity != "info"]
        new = [found for found in after if found.key not in before]
        if finding.key in _problems(after) or (finding.subject and finding.subject in _problems(new).values()):
            # The atlas knows only part of what a package holds, so it cannot refute putting all of it back.
            if any(install.again for install in installs):
                kept.append(fix)
        elif not new:
            curing.append(fix)
            kept.append(fix.proven_by("model") if model_can_vouch(fix, target) else fix)
        elif not _switches_to_what_is_missing(fix, new, changed):
            # It removes this cause, and meets another that was hidden or is its own doing.
            incomplete.append(fix.extended(" (another failure follows: run the check again)"))
    if not any(fix.actions and not fix.last_resort for fix in kept):
        kept += incomplete[:1]
    return sorted(kept, key=lambda fix: (fix.last_resort, not fix.actions))[:MAX_FIXES]


def _adds_to(fix: Fix, other: Fix) -> bool:
    """Whether it is the other with more steps before or after."""
    count = len(other.actions)
    return other.actions in (fix.actions[:count], fix.actions[-count:])


def _switches_to_what_is_missing(fix: Fix, new: Iterable[Finding], changed: Target) -> bool:
    """Whether a new failure names the library that the fix chose, and no file that takes part in it is that one."""
    for finding in new:
        present = {stem(place.path) for place in finding.locations if changed.fs.is_file(place.path)}
        if libraries_switched_to(fix).intersection(map(stem, finding.names)) - present:
            return True
    return False


def _together(findings: Sequence[Finding], target: Target, recheck: Recheck) -> list[Finding]:
    """Try the verified first fixes one after another. One that then does not cure loses its mark."""
    verified = [finding for finding in leading(findings) if finding.fixes and finding.fixes[0].verified]
    actions = list(dict.fromkeys(action for finding in verified for action in finding.fixes[0].actions))
    if len(findings) < 2 or not (changed := applied(actions, target)):
        return list(findings)
    left = _problems(recheck(changed))
    return [
        replace(finding, fixes=(finding.fixes[0].proven_by(None), *finding.fixes[1:]))
        if finding in verified and finding.key in left
        else finding
        for finding in findings
    ]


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
