"""Phrases that several formats share."""

from __future__ import annotations

import re
from collections import Counter

from mkldoctor.finding import SEVERITIES, Finding, Fix, Report, leading
from mkldoctor.text import counted, listed

_TRIALS = {
    "run": "verified by running the probe",
    "link": "verified by linking",
    "solve": "verified by the resolver and the loader model",
    "model": "verified in the loader model",
}


def headline(finding: Finding, report: Report) -> str:
    """Its summary, which for one of several alternative causes says so."""
    neighbours = (other for other in report.findings if other.environment == finding.environment)
    group = [other for other in neighbours if finding.group and other.group == finding.group]
    if len(group) < 2:
        return finding.summary
    return f"{'likeliest cause' if finding is group[0] else 'other possible cause'}: {finding.summary}"


def failure_counts(report: Report) -> str:
    """`1 error, 2 warnings`, where alternative causes count as one."""
    counts = Counter(finding.severity for finding in leading(report.findings))
    return ", ".join(counted(counts[severity], severity) for severity in SEVERITIES[:2] if counts[severity])


def all_clear(report: Report) -> str:
    """`diff` is silent on what both sides get wrong."""
    return "No difference that matters found" if "groups" in report.details else "No problems found"


def fix_label(label: str, fix: Fix) -> str:
    return f"{label} ({_TRIALS[fix.tried]}):" if fix.tried else f"{label}:"


def coverage(report: Report) -> str:
    """` in 31 extension modules and 2 programs`."""
    entries = [entry for entry in report.details.get("checked", ()) if entry.count and not entry.which]
    amounts = [counted(entry.count, _singular(entry.what), entry.what) for entry in entries]
    return f" in {listed(amounts, limit=len(amounts))}" if amounts else ""


def _singular(plural: str) -> str:
    return re.sub(r"(?<=ss)es$|s$", "", re.sub(r"ies$", "y", plural))
