"""The report for a terminal: what is there, then each cause, its proof, and what to paste."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module

from mkldoctor.finding import SEVERITIES, Finding, Fix, Report
from mkldoctor.report.style import Style
from mkldoctor.text import counted, printable

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue", "✗": "red", "✓": "green"}
_MAX_NOTICES = 5


def render(report: Report, style: Style) -> str:
    if environment := report.details.get("environment"):
        style = style._replace(
            shortened=tuple((site, f"{site.rpartition('/')[2]}/") for site in environment.site_folders[:1])
        )
    is_answer = "answered" in report.details
    sections = [
        import_module(f"mkldoctor.report.sections.{key}").lines(value, style) for key, value in report.details.items()
    ]
    in_full = [one for one in report.findings if one.severity != "info" or style.verbose or is_answer]
    blocks = [
        *sections,
        *(list(_finding(finding, style)) for finding in in_full),
        list(_notices([finding for finding in report.findings if finding not in in_full], style)),
        [
            f"{style.paint('unknown:', fg='magenta', bold=True)} {style.plain(f'{one.subject}: {one.reason}')}"
            for one in report.unknown
        ],
        [] if is_answer else _verdict(report, style),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _title(finding: Finding, style: Style) -> str:
    label = style.paint(f"{finding.severity}[{finding.rule}]:", fg=_COLOURS[finding.severity], bold=True)
    return f"{label} {style.paint(finding.summary, bold=finding.severity != 'info')}"


def _finding(finding: Finding, style: Style) -> Iterator[str]:
    yield _title(finding, style)
    for line in finding.evidence:
        marked = line[0] in "✗✓"
        yield (
            f"    {style.paint(line[0], fg=_COLOURS[line[0]])}{style.plain(line[1:])}"
            if marked
            else f"  {style.plain(line)}"
        )
    for number, fix in enumerate(finding.fixes):
        yield from _fix(fix, "or" if number else "fix", style)
    if finding.cautions:
        yield ""
        yield from (f"  {style.paint(caution, dim=True)}" for caution in finding.cautions)


def _fix(fix: Fix, label: str, style: Style) -> Iterator[str]:
    yield ""
    title = style.paint(f"{label} (verified):" if fix.verified else f"{label}:", fg="green", bold=True)
    yield f"  {title} {style.plain(fix.summary)}"
    yield from (f"    {printable(command)}" for command in fix.commands)
    yield from (f"    {style.paint(f'# {note}', dim=True)}" for note in fix.notes)


def _notices(notices: list[Finding], style: Style) -> Iterator[str]:
    yield from (_title(notice, style) for notice in notices[:_MAX_NOTICES])
    if len(notices) > _MAX_NOTICES:
        yield f"and {len(notices) - _MAX_NOTICES} more; --verbose shows all"


def _verdict(report: Report, style: Style) -> list[str]:
    counts = [counted(report.count(severity), severity) for severity in SEVERITIES[:2] if report.count(severity)]
    if counts:
        return [f"{', '.join(counts)}. More: mkldoctor explain {report.findings[0].rule}"]
    return [] if report.status == "unknown" else [style.paint("No problems found.", fg="green")]
