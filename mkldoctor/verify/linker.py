"""Try a corrected compiler line for real. Where one mistake hid another, go on until the line is right."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.actions.base import Action
from mkldoctor.actions.builds import Relink
from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.variables import SetVariable
from mkldoctor.finding import Finding, Fix
from mkldoctor.sections import PROBE_STEPS, Probe
from mkldoctor.target import Target
from mkldoctor.verify import MAX_FIXES
from mkldoctor.verify.apply import applied


class Relinked(NamedTuple):
    findings: list[Finding]
    doubt: str | None = None  # what only running the result would show
    probe: Probe | None = None


Recheck = Callable[[Target, tuple[str, ...]], Relinked]
_MAX_STEPS = 4


class _Trial(NamedTuple):
    """The shell and the line as the fixes so far have left them, and the findings that those fixes were for."""

    target: Target
    argv: tuple[str, ...]
    met: tuple[Finding, ...] = ()


def try_with_linker(
    findings: Sequence[Finding], target: Target, argv: tuple[str, ...], recheck: Recheck
) -> list[Finding]:
    """The findings, each with a fix that works first, and without those that were seen not to."""
    return [replace(finding, fixes=_tried(finding, _Trial(target, argv), recheck)) for finding in findings]


def without_patches(findings: list[Finding]) -> list[Finding]:
    """The load rules offer to edit the program, which was made only in a temporary folder."""
    return [
        replace(finding, fixes=tuple(fix for fix in finding.fixes if not _has(fix, EditElf))) for finding in findings
    ]


def _has(fix: Fix, kind: type[Action]) -> bool:
    return any(isinstance(action, kind) for action in fix.actions)


def _tried(finding: Finding, trial: _Trial, recheck: Recheck) -> tuple[Fix, ...]:
    """Each try runs the compiler, so those after the first that works are offered untried."""
    kept: list[Fix] = []
    for at, fix in enumerate(finding.fixes):
        if not (tried := _completed(fix, trial._replace(met=(*trial.met, finding)), recheck)):
            continue
        if tried.verified:
            return (tried, *kept, *finding.fixes[at + 1 :])[:MAX_FIXES]
        kept.append(tried)
    return tuple(sorted(kept, key=lambda fix: not fix.actions))[:MAX_FIXES]


def _completed(fix: Fix, trial: _Trial, recheck: Recheck) -> Fix | None:
    exports = [action for action in fix.actions if isinstance(action, SetVariable)]
    lines = [action for action in fix.actions if isinstance(action, Relink)]
    if not fix.actions or len(fix.actions) > len(exports) + len(lines):  # an install, say, which is not tried
        return fix
    met = trial.met
    trial = _Trial(applied(exports, trial.target) or trial.target, lines[-1].argv if lines else trial.argv, met)
    relinked = recheck(trial.target, trial.argv)
    after = [finding for finding in relinked.findings if finding.severity in ("error", met[-1].severity)]
    if not after:
        return _marked(fix, relinked)
    if any((new.key, new.names) == (old.key, old.names) for new in after for old in met):
        return None
    further = next(iter(_tried(after[0], trial, recheck)), None) if len(met) < _MAX_STEPS else None
    if not (further and further.actions):
        return fix.extended(f" (another failure follows: {after[0].rule})")
    both = fix._replace(actions=tuple(exports)).proven_by(further.tried).then(further, ", and ")
    return both if _has(further, Relink) else both.extended("", *lines)


def _marked(fix: Fix, relinked: Relinked) -> Fix:
    """A fix whose line drew no finding, with as much of a mark as was shown."""
    if relinked.doubt:
        return fix.extended(f" (it links, which does not show {relinked.doubt})")
    if not (probe := relinked.probe):
        return fix.proven_by("link")
    if probe.outcome == "right":
        return fix.proven_by("run")
    if probe.failed:
        return fix.extended(f" (but the probe {probe.reason} in {PROBE_STEPS[probe.failed]})").proven_by("link")
    return fix.extended(f" (the probe was {probe.outcome}: {probe.reason})").proven_by("link")
