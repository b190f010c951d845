"""What mkldoctor answers: findings with their evidence and fixes, in a report.

Summaries and evidence are written for people. Only `report` reads them; other code decides from the typed fields.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from mkldoctor.errors import InputError
from mkldoctor.location import Location
from mkldoctor.sections import Checked, Details, merged_details

if TYPE_CHECKING:
    from mkldoctor.actions.base import Action

Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")
Confidence = Literal["certain", "likely", "possible"]
# Real code ran and computed right; the real linker took it; the real resolver and then the model; the model alone.
Proof = Literal["run", "link", "solve", "model"]
EvidenceKind = Literal["note", "wrong", "right", "check", "command", "quote"]

_LEAD_INS = {
    "note": "",
    "wrong": "✗ ",
    "right": "✓ ",
    "check": "check: ",
    "command": "check: ",
    "quote": "the message: ",
}


class Likelihood(IntEnum):
    """Orders the causes that explain one fact. Within a level, `rules/precedence.py` decides."""

    LOW = 1
    MEDIUM = 2
    HIGH = 3


class Evidence(str):
    """One line of proof. It is a string, as the Python API promises, that also knows its kind."""

    kind: EvidenceKind
    text: str  # without the mark or the words that stand for its kind

    def __new__(cls, text: str, kind: EvidenceKind = "note") -> Evidence:
        evidence = super().__new__(cls, _LEAD_INS[kind] + text)
        evidence.kind, evidence.text = kind, text
        return evidence

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.text, self.kind

    @classmethod
    def wrong(cls, text: str) -> Evidence:
        """About the file that is at fault."""
        return cls(text, "wrong")

    @classmethod
    def right(cls, text: str) -> Evidence:
        """About a file that would serve."""
        return cls(text, "right")

    @classmethod
    def check(cls, text: str) -> Evidence:
        """What the user would see if this cause, and not another, is the true one."""
        return cls(text, "check")

    @classmethod
    def check_by(cls, command: str, result: str) -> Evidence:
        """A check that is a command to run."""
        return cls(f"`{command}` {result}", "command")

    @classmethod
    def quote(cls, line: str) -> Evidence:
        """The line of a log that a finding is about."""
        return cls(line, "quote")


NOT_ABOUT_MATH = Evidence("This has nothing to do with MKL, oneDNN, BLAS or OpenMP.")


class Fix(NamedTuple):
    summary: str
    actions: tuple[Action, ...] = ()
    verified: bool = False
    last_resort: bool = False  # shown, but never first
    tried: Proof | None = None  # how it was shown to cure

    @property
    def commands(self) -> list[str]:
        return [line for action in self.actions for line in action.commands()]

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for action in self.actions for note in action.notes()))

    def proven_by(self, proof: Proof | None) -> Fix:
        return self._replace(verified=proof is not None, tried=proof)

    def extended(self, words: str, *actions: Action) -> Fix:
        """The same fix with more words at the end of its summary, and more steps."""
        return self._replace(summary=self.summary + words, actions=(*self.actions, *actions))

    def in_words(self, remark: str) -> Fix:
        """The same advice with no steps to paste, and so with no mark. `remark` ends its summary."""
        return Fix(self.summary + remark, last_resort=self.last_resort)

    def introduced(self, words: str) -> Fix:
        return self._replace(summary=words + self.summary)

    def then(self, other: Fix, joint: str = " and ") -> Fix:
        """Both fixes, one after the other."""
        return self.extended(joint + other.summary, *other.actions)


def fix(summary: str, *actions: Action, last_resort: bool = False) -> Fix:
    return Fix(summary, actions, last_resort=last_resort)


@dataclass(frozen=True)
class Finding:
    """One cause, with its proof and its fixes."""

    rule: str
    severity: Severity
    summary: str
    evidence: tuple[Evidence, ...] = ()
    fixes: tuple[Fix, ...] = ()
    cautions: tuple[str, ...] = ()  # popular advice that does harm here, and why
    likelihood: Likelihood = Likelihood.MEDIUM
    subject: str = ""  # what it is about, with nothing of this run or this machine in it
    confidence: Confidence = "certain"
    group: str | None = None  # shared by the alternative causes of one failure
    locations: tuple[Location, ...] = ()  # the files involved, starting with one that fails
    names: tuple[str, ...] = field(default=(), repr=False)  # of the symbols, versions and libraries involved
    environment: str | None = None  # its prefix, in a report on several

    @property
    def key(self) -> str:
        """The same for the same cause, on any run and any machine."""
        return f"{self.rule}:{self.subject}" if self.subject else self.rule

    def with_evidence(self, *evidence: Evidence, first: bool = False) -> Finding:
        lines = (*evidence, *self.evidence) if first else (*self.evidence, *evidence)
        return replace(self, evidence=tuple(dict.fromkeys(lines)))

    def introduced(self, words: str) -> Finding:
        return replace(self, summary=words + self.summary)

    def without_check_commands(self) -> Finding:
        return replace(self, evidence=tuple(line for line in self.evidence if line.kind != "command"))

    def absorbing(self, other: Finding) -> Finding:
        """This finding, with the proof of another that turned out to have the same cause."""
        locations = tuple(dict.fromkeys(self.locations + other.locations))
        evidence = dict.fromkeys(self.evidence + other.evidence)
        if not (NOT_ABOUT_MATH in self.evidence and NOT_ABOUT_MATH in other.evidence):
            evidence.pop(NOT_ABOUT_MATH, None)
        return replace(self, evidence=tuple(evidence), locations=locations, names=self.names + other.names)


class Unknown(NamedTuple):
    """Something that could not be seen."""

    subject: str
    reason: str
    named: bool = False  # the user asked about it


@dataclass(frozen=True)
class Report:
    """What a command found, what it could not see, and its other sections."""

    findings: tuple[Finding, ...] = ()
    unknown: tuple[Unknown, ...] = ()
    details: Details = field(default_factory=Details)

    @property
    def status(self) -> Literal["healthy", "warning", "error", "unknown"]:
        if self.count("error"):
            return "error"
        if any(gap.named for gap in self.unknown):
            return "unknown"
        return "warning" if self.count("warning") else "healthy"

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)

    def covering(self, *entries: Checked) -> Report:
        """The same report, saying that this was examined too."""
        checked = Details(checked=[entry for entry in entries if entry.count])
        return replace(self, details=merged_details(self.details, checked)) if checked["checked"] else self

    def without(self, rules: Iterable[str]) -> Report:
        ignored = set(rules)
        return replace(self, findings=tuple(finding for finding in self.findings if finding.rule not in ignored))


def _prefix(details: Details) -> str | None:
    return details["environment"].prefix if "environment" in details else None


def side_by_side(reports: Sequence[Report]) -> Report:
    """One report on several environments, which `by_environment` can take apart again."""
    if sum("environment" in report.details for report in reports) < 2:
        return merged(reports)
    whole = merged(
        replace(report, findings=tuple(replace(one, environment=_prefix(report.details)) for one in report.findings))
        for report in reports
    )
    parts = {_prefix(report.details): Details() for report in reports}
    for report in reports:
        parts[_prefix(report.details)] = merged_details(parts[_prefix(report.details)], report.details)
    return replace(whole, details=whole.details | Details(environments=list(parts.values())))


def by_environment(report: Report) -> list[Report]:
    """The sections and findings of each environment."""
    if "environments" not in report.details:
        return [report]
    return [
        Report(tuple(finding for finding in report.findings if finding.environment == _prefix(part)), details=part)
        for part in report.details["environments"]
    ]


def unanswered(error: InputError) -> Report:
    return Report(unknown=(Unknown(error.subject, error.reason, named=True),))


def distinct(findings: Iterable[Finding]) -> list[Finding]:
    """The first finding of each cause in each place."""
    firsts: dict[object, Finding] = {}
    for finding in findings:
        firsts.setdefault((finding.key, finding.locations, finding.environment), finding)
    return list(firsts.values())


def as_alternatives(causes: Sequence[Finding]) -> list[Finding]:
    """The possible causes of one failure, likeliest first, as a group. Where there are several, none is certain."""
    if len(causes) < 2:
        return [replace(cause, group=None) for cause in causes]
    first, *others = (replace(cause, group=causes[0].key) for cause in causes)
    return [replace(first, confidence="likely"), *(replace(other, confidence="possible") for other in others)]


def leading(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for each failure: of a group of alternative causes, only the first."""
    firsts: dict[object, Finding] = {}
    for number, finding in enumerate(findings):
        firsts.setdefault((finding.group or number, finding.environment), finding)
    return list(firsts.values())


def merged(reports: Iterable[Report]) -> Report:
    """One report, worst findings first, in which nothing is said twice."""
    findings: list[Finding] = []
    unknown: list[Unknown] = []
    details = Details()
    for report in reports:
        findings += report.findings
        unknown += report.unknown
        details = merged_details(details, report.details)
    ordered = sorted(distinct(findings), key=lambda finding: SEVERITIES.index(finding.severity))
    return Report(tuple(ordered), tuple(dict.fromkeys(unknown)), details)
