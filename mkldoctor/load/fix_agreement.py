"""Hold the fixes of the load rules to what no single rule sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.finding import Finding, Fix


def keeping_one_package(findings: Sequence[Finding]) -> list[Finding]:
    """Where one fix removes a package and another puts its files back, the first serves for both."""
    removals = {
        (action.installer.registry, name): finding.fixes[0]
        for finding in findings
        if finding.fixes
        for action in finding.fixes[0].actions
        if isinstance(action, Uninstall)
        for name in action.names
    }

    def agreeing(fix: Fix) -> Fix:
        restored = (action for action in fix.actions if isinstance(action, Install) and action.again)
        keys = ((action.installer.registry, pin.name) for action in restored for pin in action.pins)
        return next((removals[key] for key in keys if key in removals), fix)

    return [replace(finding, fixes=tuple(map(agreeing, finding.fixes))) for finding in findings]
