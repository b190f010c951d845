"""Where a copy of a package fails and hides another, the cure may be to let Python get to that one."""

from __future__ import annotations

from dataclasses import replace

from mkldoctor.actions.computed_variables import RemoveFromPath
from mkldoctor.actions.packages import Install
from mkldoctor.discovery.describe import Describer
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.target.environment import user_site
from mkldoctor.target.python_path import HiddenPackage


def with_uncovering_fixes(findings: list[Finding], describer: Describer) -> list[Finding]:
    packages = list(describer.target.python_path.hidden())
    return [_extended(finding, packages, describer) for finding in findings]


def _extended(finding: Finding, packages: list[HiddenPackage], describer: Describer) -> Finding:
    """The new fix comes after those that keep the user's copy at no cost, and before any install."""
    failing = finding.locations[0].path if finding.locations else ""
    hidden = next((package for package in packages if failing.startswith(f"{package.taken_instead}/")), None)
    if not hidden:
        return finding
    fixes = list(finding.fixes)
    uncovering = _uncovering(hidden, describer)
    if not any(set(uncovering.actions) & set(other.actions) for other in fixes):
        fixes.insert(next((at for at, other in enumerate(fixes) if _installs(other)), len(fixes)), uncovering)
    evidence = Evidence(f"Python takes {hidden.taken_instead}, which hides {hidden.folder}")
    return replace(finding.with_evidence(evidence), fixes=tuple(fixes))


def _uncovering(hidden: HiddenPackage, describer: Describer) -> Fix:
    target, first = describer.target, hidden.first
    outcome = f"so that Python takes the other {hidden.name}"
    if target.python_path.can_do_without(first.folder):
        if entry := first.in_variable:
            return fix(f"take {entry} off PYTHONPATH, {outcome}", RemoveFromPath("PYTHONPATH", entry))
        if target.environment and first.folder == user_site(target.variables, target.environment.version):
            return fix(f"leave the user site out, {outcome}", describer.setup.export("PYTHONNOUSERSITE", "1"))
    return fix(f"remove {hidden.taken_instead} if you do not need it, {outcome}")


def _installs(cure: Fix) -> bool:
    return any(isinstance(action, Install) for action in cure.actions)
