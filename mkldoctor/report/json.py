"""The JSON report."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from mkldoctor.finding import Finding, Report
from mkldoctor.report.style import Style
from mkldoctor.text import printable

SCHEMA = 1


def render(report: Report, style: Style) -> str:
    return json.dumps(as_data(report), indent=2)


def as_data(report: Report) -> dict[str, Any]:
    findings = [_finding(finding) for finding in report.findings]
    data: dict[str, Any] = _plain(
        {"schema": SCHEMA, "status": report.status, "findings": findings, "unknown": report.unknown, **report.details}
    )
    return data


def _finding(finding: Finding) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "summary": finding.summary,
        "evidence": finding.evidence,
        "fixes": [
            {"summary": fix.summary, "commands": fix.commands, "verified": fix.verified, "notes": fix.notes}
            for fix in finding.fixes
        ],
        "cautions": finding.cautions,
    }


def _plain(value: Any) -> Any:
    if isinstance(value, str):  # bytes that are not UTF-8 would be lone surrogates, which strict parsers refuse
        return value if value.isascii() else "".join(printable(c) if "\ud800" <= c <= "\udfff" else c for c in value)
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value
