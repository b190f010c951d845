"""What mkldoctor answers: findings with their fixes, in a report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from mkldoctor.actions import Action

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Fix(NamedTuple):
    summary: str
    actions: tuple[Action, ...] = ()
    verified: bool = False
    last_resort: bool = False  # shown, but never first

    @property
    def commands(self) -> list[str]:
        return [line for action in self.actions for line in action.commands()]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for action in self.actions for note in action.notes()))


def fix(summary: str, *actions: Action, last_resort: bool = False) -> Fix:
    return Fix(summary, actions, last_resort=last_resort)


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    summary: str
    evidence: tuple[str, ...] = ()
    fixes: tuple[Fix, ...] = ()
    cautions: tuple[str, ...] = ()  # popular advice that does harm here, and why
    likelihood: int = 50  # 0 to 100: orders the causes of one failure
    subject: str = ""  # tells it from the rule's other findings, and stays the same while a fix is tried


class Unknown(NamedTuple):
    """Something that could not be seen."""

    subject: str
    reason: str
    named: bool = False  # the user asked about it


@dataclass(frozen=True)
class Report:
    """`details` holds a command's own JSON keys. `report/sections/KEY.py` words each for a terminal."""

    findings: tuple[Finding, ...] = ()
    unknown: tuple[Unknown, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    @property
    def status(self) -> Literal["healthy", "warning", "error", "unknown"]:
        if self.count("error"):
            return "error"
        if any(gap.named for gap in self.unknown):
            return "unknown"
        return "warning" if self.count("warning") else "healthy"

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def without(self, rules: Iterable[str]) -> Report:
        ignored = set(rules)
        return replace(self, findings=tuple(finding for finding in self.findings if finding.rule not in ignored))


def merged(reports: Iterable[Report]) -> Report:
    """One report, worst findings first, in which nothing is said twice."""
    findings: dict[tuple[str, str], Finding] = {}
    unknown: list[Unknown] = []
    details: dict[str, Any] = {}
    for report in reports:
        for finding in report.findings:
            findings.setdefault((finding.rule, finding.summary), finding)
        unknown += report.unknown
        for key, value in report.details.items():
            earlier = details.get(key)
            details[key] = (
                earlier + [new for new in value if new not in earlier] if isinstance(earlier, list) else value
            )
    ordered = sorted(findings.values(), key=lambda finding: SEVERITIES.index(finding.severity))
    return Report(tuple(ordered), tuple(dict.fromkeys(unknown)), details)
