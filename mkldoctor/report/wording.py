"""Phrases that several formats share."""

from __future__ import annotations

from collections import Counter

from mkldoctor.finding import SEVERITIES, Finding, Fix, Report, leading
from mkldoctor.text import counted


def headline(finding: Finding, report: Report) -> str:
    """Its summary, which for one of several alternative causes says so."""
    group = [other for other in report.findings if finding.group and other.group == finding.group]
    if len(group) < 2:
        return finding.summary
    return f"{'likeliest cause' if finding is group[0] else 'other possible cause'}: {finding.summary}"


def failure_counts(report: Report) -> str:
    """`1 error, 2 warnings`, where alternative causes count as one."""
    counts = Counter(finding.severity for finding in leading(report.findings))
    return ", ".join(counted(counts[severity], severity) for severity in SEVERITIES[:2] if counts[severity])


def fix_label(label: str, fix: Fix) -> str:
    return f"{label} (verified):" if fix.verified else f"{label}:"
