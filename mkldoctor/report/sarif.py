"""SARIF 2.1.0, for code-scanning dashboards."""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any
from urllib.parse import quote

from mkldoctor.engine import rule_named
from mkldoctor.finding import Finding, Report
from mkldoctor.report.style import Style
from mkldoctor.report.wording import headline
from mkldoctor.text import printable
from mkldoctor.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}


def render(report: Report, style: Style) -> str:
    rules = sorted({finding.rule for finding in report.findings})
    gaps = [
        {"level": "error" if gap.named else "note", "message": _message(f"{gap.subject}: {gap.reason}")}
        for gap in report.unknown
    ]
    run = {
        "tool": {"driver": {"name": "mkldoctor", "version": __version__, "rules": [*map(_rule, rules)]}},
        "invocations": [
            {"executionSuccessful": not any(gap.named for gap in report.unknown), "toolExecutionNotifications": gaps}
        ],
        "results": [_result(finding, report, rules.index(finding.rule)) for finding in report.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(name: str) -> dict[str, Any]:
    page = rule.page if (rule := rule_named(name)) else name
    title = " ".join(page.partition("\n\n")[0].split())
    return {"id": name, "shortDescription": {"text": title}, "help": {"text": page, "markdown": page}}


def _result(finding: Finding, report: Report, rule_index: int) -> dict[str, Any]:
    """SARIF's own `fixes` are edits to a file's text, so ours go into the message."""
    fixes = [line for fix in finding.fixes[:1] for line in (f"Fix: {fix.summary}", *fix.commands)]
    identity = finding.key.encode(errors="replace")
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(headline(finding, report), *finding.evidence, *fixes),
        "locations": [{"physicalLocation": _physical_location(finding)}],
        "partialFingerprints": {"cause/v1": hashlib.sha256(identity).hexdigest()},
    }


def _physical_location(finding: Finding) -> dict[str, Any]:
    """Dashboards want one for every result."""
    if not finding.locations:
        return {"artifactLocation": {"uri": "."}}
    path, line = finding.locations[0]
    return {"artifactLocation": {"uri": _uri(path)}, **({"region": {"startLine": line}} if line else {})}


def _uri(path: str) -> str:
    """Relative where it is in the checkout."""
    here = os.environ.get("PWD", "").rstrip("/") + "/"
    if not path.startswith("/") or (here != "/" and path.startswith(here)):
        return quote(os.fsencode(path.removeprefix(here)))
    return f"file://{quote(os.fsencode(path))}"


def _message(*lines: str) -> dict[str, str]:
    return {"text": "\n".join(map(printable, lines))}
