"""A report as the message of a failed `Trace.expect`."""

from __future__ import annotations

from mkldoctor.finding import Report


def assertion_message(report: Report) -> str:
    lines = [f"{gap.subject}: {gap.reason}" for gap in report.unknown]
    for finding in report.findings:
        lines += [f"{finding.summary} [{finding.rule}]", *(f"  {line}" for line in finding.evidence)]
        for fix in finding.fixes[:1]:
            lines += [f"  fix: {fix.summary}", *(f"    {command}" for command in fix.commands)]
    return "\n".join(lines)
