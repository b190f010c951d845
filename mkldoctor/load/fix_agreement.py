"""Hold the fixes of the load rules to what no single rule sees."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.finding import Finding, Fix


def without_patches_to_source(findings: Iterable[Finding]) -> list[Finding]:
    """A Python file that opens a library needs it as an ELF file does, but has no run path to record."""

    def patches_source(fix: Fix) -> bool:
        return any(isinstance(action, EditElf) and action.path.endswith(".py") for action in fix.actions)

    return [replace(f, fixes=tuple(fix for fix in f.fixes if not patches_source(fix))) for f in findings]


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
