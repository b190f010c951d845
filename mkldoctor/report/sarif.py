"""SARIF 2.1.0, for code-scanning dashboards."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from mkldoctor.engine import rule_named
from mkldoctor.finding import Finding, Report
from mkldoctor.location import Location
from mkldoctor.report.style import Style
from mkldoctor.report.wording import headline
from mkldoctor.text import printable
from mkldoctor.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_LONGEST_DESCRIPTION = 1024  # GitHub's limit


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
    title, *paragraphs = (" ".join(paragraph.split()) for paragraph in page.split("\n\n"))
    return {
        "id": name,
        "shortDescription": {"text": title},
        "fullDescription": {"text": " ".join([title, *paragraphs[:1]])[:_LONGEST_DESCRIPTION]},
        "help": {"text": page, "markdown": page},
    }


def _result(finding: Finding, report: Report, rule_index: int) -> dict[str, Any]:
    """SARIF's own `fixes` are edits to a file's text, so ours go into the message."""
    fixes = [line for fix in finding.fixes[:1] for line in (f"Fix: {fix.summary}", *fix.commands)]
    identity = hashlib.sha256(finding.key.encode(errors="replace")).hexdigest()
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(headline(finding, report), *finding.evidence, *fixes),
        "locations": [{"physicalLocation": _physical_location(finding)}],
        # GitHub reads only the second, by which it follows an alert from one commit to the next.
        "partialFingerprints": {"cause/v1": identity, "primaryLocationLineHash": f"{identity[:16]}:1"},
    }


def _physical_location(finding: Finding) -> dict[str, Any]:
    """GitHub wants a file and a line for every result. A line that can be edited says more than a library."""
    path, line = min(finding.locations, key=lambda place: not place.line, default=Location("."))
    return {"artifactLocation": {"uri": _uri(path)}, "region": {"startLine": line or 1}}


def _uri(path: str) -> str:
    """Relative where it is in the checkout."""
    for here in _working_folders():
        if here != "/" and path.startswith(f"{here}/"):
            return quote(os.fsencode(path.removeprefix(f"{here}/")))
    return ("file://" if path.startswith("/") else "") + quote(os.fsencode(path))


def _working_folders() -> Iterator[str]:
    """As the kernel names it, and as the shell does, through links."""
    with suppress(OSError):
        yield os.getcwd()
    yield os.environ.get("PWD") or "/"


def _message(*lines: str) -> dict[str, str]:
    return {"text": "\n".join(map(printable, lines))}
