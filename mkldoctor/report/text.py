"""The report for a terminal: what is there, then each cause, its proof, and what to paste."""

from __future__ import annotations

from collections.abc import Iterator

from mkldoctor.atlas.layouts import main_site
from mkldoctor.finding import Finding, Fix, Report, by_environment
from mkldoctor.report.sections import section_blocks
from mkldoctor.report.style import Style
from mkldoctor.report.wording import all_clear, coverage, failure_counts, fix_label, headline
from mkldoctor.text import counted, printable

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_MARKS = {"wrong": ("✗", "red"), "right": ("✓", "green")}
_MAX_NOTICES = 5


def render(report: Report, style: Style) -> str:
    gaps = [
        f"{style.paint('unknown:', fg='magenta', bold=True)} {style.plain(f'{gap.subject}: {gap.reason}')}"
        for gap in report.unknown
    ]
    blocks = [block for part in by_environment(report) for block in _blocks(part, style)]
    return "\n\n".join("\n".join(block) for block in (*blocks, gaps, _verdict(report, style)) if block)


def _blocks(report: Report, style: Style) -> Iterator[list[str]]:
    environment = report.details.get("environment")
    if environment and (site := main_site(environment.prefix, environment.site_folders)):
        style = style._replace(shortened=((site, f"{site.rpartition('/')[2]}/"),))
    in_full = _in_full(report, style)
    yield from section_blocks(report.details, style)
    yield from (list(_finding(finding, report, style)) for finding in in_full)
    yield list(_notices([finding for finding in report.findings if finding not in in_full], report, style))


def _in_full(report: Report, style: Style) -> list[Finding]:
    shows_notices = style.verbose or "answered" in report.details
    return [finding for finding in report.findings if finding.severity != "info" or shows_notices]


def _title(finding: Finding, report: Report, style: Style) -> str:
    label = style.paint(f"{finding.severity}[{finding.rule}]:", fg=_COLOURS[finding.severity], bold=True)
    return f"{label} {style.paint(headline(finding, report), bold=finding.severity != 'info')}"


def _finding(finding: Finding, report: Report, style: Style) -> Iterator[str]:
    yield _title(finding, report, style)
    for evidence in finding.evidence:
        if evidence.kind in _MARKS:
            mark, colour = _MARKS[evidence.kind]
            yield f"    {style.paint(mark, fg=colour)} {style.plain(evidence.text)}"
        else:
            yield f"  {style.plain(evidence)}"
    for number, fix in enumerate(finding.fixes if style.verbose else finding.fixes[:1]):
        yield from _fix(fix, "or" if number else "fix", style)
    if finding.cautions:
        yield ""
        yield from (f"  {style.paint(caution, dim=True)}" for caution in finding.cautions)


def _fix(fix: Fix, label: str, style: Style) -> Iterator[str]:
    yield ""
    title = style.paint(fix_label(label, fix), fg="green", bold=True)
    yield f"  {title} {style.plain(fix.summary)}"
    yield from (f"    {printable(command)}" for command in fix.commands)
    yield from (f"    {style.paint(f'# {note}', dim=True)}" for note in fix.notes)


def _notices(notices: list[Finding], report: Report, style: Style) -> Iterator[str]:
    yield from (_title(notice, report, style) for notice in notices[:_MAX_NOTICES])
    if len(notices) > _MAX_NOTICES:
        yield f"and {len(notices) - _MAX_NOTICES} more; --verbose shows all"


def _verdict(report: Report, style: Style) -> list[str]:
    hidden = 0 if style.verbose else sum(len(finding.fixes[1:]) for finding in _in_full(report, style))
    more_fixes = f"{counted(hidden, 'more fix', 'more fixes')}: --verbose. " if hidden else ""
    if "answered" in report.details:
        return [more_fixes.rstrip()] if hidden else []
    if counts := failure_counts(report):
        return [f"{counts}{coverage(report)}. {more_fixes}More: mkldoctor explain {report.findings[0].rule}"]
    if "flags" in report.details:
        return []
    if report.status == "unknown":
        return []
    if report.unknown:
        return [f"{all_clear(report)}{coverage(report)}, apart from what is unknown."]
    return [style.paint(f"{all_clear(report)}{coverage(report)}.", fg="green")]
