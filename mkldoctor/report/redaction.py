"""Take the secrets out of a report. Every command and every call of the Python API ends here."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any, TypeVar, cast

from mkldoctor.actions.base import Action, FileChange
from mkldoctor.finding import Evidence, Finding, Fix, Report
from mkldoctor.formats.credentials import MASK, known_secrets, redacted, secret_spans
from mkldoctor.frozen import frozen
from mkldoctor.sections import Contestant, Details
from mkldoctor.text import expansion

T = TypeVar("T")


@frozen
class _ByVariable(FileChange):
    """Another action's lines, with a variable in place of each secret."""

    lines: tuple[str, ...]
    remarks: tuple[str, ...]

    def commands(self) -> list[str]:
        return list(self.lines)

    def notes(self) -> list[str]:
        return list(self.remarks)


def without_secrets(report: Report, assumed: Mapping[str, str] | None = None) -> Report:
    """`assumed` are variables that the user gave beside the shell's own."""
    redactor = _Redactor(assumed or {})
    findings = tuple(map(redactor.finding, report.findings))
    return Report(findings, redactor.everywhere(report.unknown), redactor.details(report.details))


def json_without_secrets(document: dict[str, Any], assumed: Mapping[str, str]) -> dict[str, Any]:
    return _Redactor(assumed).everywhere(document)


class _Redactor:
    def __init__(self, assumed: Mapping[str, str]) -> None:
        self._in_shell = known_secrets(os.environ)
        self._known = [*self._in_shell, *known_secrets(assumed)]
        self._redacted = cache(partial(redacted, known=self._known))  # paths and names repeat

    def everywhere(self, value: T) -> T:
        """In a string, and in all that a list, a tuple or a dictionary holds."""
        result: object = value
        if isinstance(value, Evidence):
            result = Evidence(redacted(value.text, self._known), value.kind)
        elif isinstance(value, str):
            result = self._redacted(value)
        elif isinstance(value, dict):
            result = dict(map(self.everywhere, value.items()))
        elif isinstance(value, list | tuple):
            rebuild = getattr(value, "_make", type(value))
            result = rebuild(map(self.everywhere, value))
        return cast(T, result)

    def details(self, sections: Details) -> Details:
        details = Details(**sections)
        if "contestants" in details:
            details["contestants"] = list(map(self._contestant, details["contestants"]))
        if "environments" in details:
            details["environments"] = list(map(self.details, details["environments"]))
        for key in (
            "environment",
            "checked",
            "install",
            "libraries",
            "tree",
            "flags",
            "probe",
            "record",
            "leads",
            "path",
            "groups",
        ):
            if key in details:
                details[key] = self.everywhere(details[key])
        return details

    def _contestant(self, contestant: Contestant) -> Contestant:
        assignments = (
            self.everywhere(f"{name}={value}").partition("=") for name, value in contestant.variables.items()
        )
        return self.everywhere(contestant)._replace(variables={name: value for name, _, value in assignments})

    def finding(self, finding: Finding) -> Finding:
        return replace(
            finding,
            summary=self.everywhere(finding.summary),
            evidence=self.everywhere(finding.evidence),
            fixes=tuple(map(self._fix, finding.fixes)),
            subject=self.everywhere(finding.subject),
            group=self.everywhere(finding.group),
            locations=self.everywhere(finding.locations),
            environment=self.everywhere(finding.environment),
        )

    def _fix(self, fix: Fix) -> Fix:
        fix = fix._replace(summary=self.everywhere(fix.summary))
        actions = [self._by_variable(action) for action in fix.actions]
        if all(actions):
            return fix._replace(actions=tuple(filter(None, actions)))
        lines = "; ".join(self.everywhere(fix.commands))
        return fix.in_words(f", with your own value for {MASK}: {lines}")

    def _by_variable(self, action: Action) -> Action | None:
        """None if it holds a secret that none of the shell's variables has."""
        if not any(secret_spans(text, self._known) for text in (*action.commands(), *action.notes())):
            return action
        lines = [self._line_by_variable(line) for line in action.commands()]
        if not (isinstance(action, FileChange) and all(lines)):
            return None
        return _ByVariable(tuple(filter(None, lines)), tuple(self.everywhere(action.notes())))

    def _line_by_variable(self, line: str) -> str | None:
        for value, name in self._in_shell.items():
            for found in reversed(list(re.finditer(re.escape(value), line))):
                line = line[: found.start()] + expansion(name, after=line[: found.start()]) + line[found.end() :]
        return None if secret_spans(line, self._known) else line
