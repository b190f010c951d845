"""Try a corrected compiler line for real. Where one mistake hid another, go on until the line is right."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.actions.builds import Relink
from mkldoctor.actions.variables import SetVariable
from mkldoctor.finding import Finding, Fix
from mkldoctor.sections import Probe
from mkldoctor.target import Target
from mkldoctor.verify import MAX_FIXES
from mkldoctor.verify.apply import applied


class Relinked(NamedTuple):
    findings: list[Finding]
    doubt: str | None = None  # what only running the result would show
    probe: Probe | None = None


Recheck = Callable[[Target, tuple[str, ...]], Relinked]
_MAX_STEPS = 4


def try_with_linker(findings: Sequence[Finding], target: Target, recheck: Recheck) -> list[Finding]:
    """The findings, each with a line that works first, and without the lines that were seen not to."""
    return [replace(finding, fixes=_tried(finding, target, recheck, ())) for finding in findings]


def _tried(finding: Finding, target: Target, recheck: Recheck, met: tuple[Finding, ...]) -> tuple[Fix, ...]:
    """Each try runs the compiler, so those after the first that works are offered untried."""
    kept: list[Fix] = []
    for at, fix in enumerate(finding.fixes):
        if not (tried := _completed(fix, target, recheck, (*met, finding))):
            continue
        if tried.verified:
            return (tried, *kept, *finding.fixes[at + 1 :])[:MAX_FIXES]
        kept.append(tried)
    return tuple(sorted(kept, key=lambda fix: not fix.actions))[:MAX_FIXES]


def _completed(fix: Fix, target: Target, recheck: Recheck, met: tuple[Finding, ...]) -> Fix | None:
    *before, line = fix.actions or (None,)
    exports = [action for action in before if isinstance(action, SetVariable)]
    if not isinstance(line, Relink) or exports != before:
        return fix
    target = applied(exports, target) or target
    relinked = recheck(target, line.argv)
    after = [finding for finding in relinked.findings if finding.severity in ("error", met[-1].severity)]
    if not after:
        return _marked(fix, relinked)
    if any((new.key, new.names) == (old.key, old.names) for new in after for old in met):
        return None
    further = _tried(after[0], target, recheck, met) if len(met) < _MAX_STEPS else ()
    if not (further and further[0].actions):
        return fix.extended(f" (another failure follows: {after[0].rule})")
    without_its_line = fix._replace(actions=tuple(exports)).proven_by(further[0].tried)
    return without_its_line.then(further[0], ", and ")


def _marked(fix: Fix, relinked: Relinked) -> Fix:
    """A fix whose line drew no finding, with as much of a mark as was shown."""
    if relinked.doubt:
        return fix.extended(f" (it links, which does not show {relinked.doubt})")
    if not (probe := relinked.probe):
        return fix.proven_by("link")
    if probe.outcome == "right":
        return fix.proven_by("run")
    return fix.extended(f" (the probe was {probe.outcome}: {probe.reason})").proven_by("link")
