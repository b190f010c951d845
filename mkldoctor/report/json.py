"""The JSON report. `docs/report.schema.json` describes it."""

from __future__ import annotations

import json
from collections.abc import Mapping

from mkldoctor.finding import Finding, Fix, Report
from mkldoctor.report import Style
from mkldoctor.report.json_sections import Json, json_sections
from mkldoctor.text import printable

SCHEMA = 1


def render(report: Report, style: Style) -> str:
    return json.dumps(_without_surrogates(report_json(report)), indent=2)


def report_json(report: Report) -> Json:
    return {
        "schema": SCHEMA,
        "status": report.status,
        "findings": [finding_json(finding) for finding in report.findings],
        "unknown": [{"subject": gap.subject, "reason": gap.reason, "named": gap.named} for gap in report.unknown],
        **dict(json_sections(report.details)),
    }


def finding_json(finding: Finding) -> Json:
    return {
        "rule": finding.rule,
        "key": finding.key,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "group": finding.group,
        **({"environment": finding.environment} if finding.environment else {}),
        "summary": finding.summary,
        "evidence": [*map(str, finding.evidence)],
        "locations": [{"path": location.path, "line": location.line} for location in finding.locations],
        "fixes": [_fix(fix) for fix in finding.fixes],
        "cautions": [*finding.cautions],
    }


def _fix(fix: Fix) -> Json:
    return {
        "summary": fix.summary,
        "commands": fix.commands,
        "verified": fix.verified,
        "tried": fix.tried,
        "notes": fix.notes,
    }


def _without_surrogates(value: object) -> object:
    """Bytes that are not UTF-8 would be lone surrogates, which strict parsers refuse."""
    if isinstance(value, str):
        return value if value.isascii() else "".join(printable(c) if "\ud800" <= c <= "\udfff" else c for c in value)
    if isinstance(value, Mapping):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    return [_without_surrogates(item) for item in value] if isinstance(value, list | tuple) else value
