"""The report for a bug tracker or a CI job's summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from mkldoctor.finding import Finding, Report, by_environment
from mkldoctor.report.sections import section_blocks
from mkldoctor.report.style import Style
from mkldoctor.report.wording import all_clear, coverage, failure_counts, fix_label, headline
from mkldoctor.text import printable
from mkldoctor.version import __version__

# An underscore inside a word, as in most symbols, means nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[#+-]")
_CODE_SPAN = re.compile(r"(`[^`]+`)")


def render(report: Report, style: Style) -> str:
    style = style._replace(colour=False)
    blocks = [f"## mkldoctor {__version__}: {_verdict(report)}"]
    for part in by_environment(report):
        seen = "\n\n".join("\n".join(lines) for lines in section_blocks(part.details, style) if lines)
        blocks.append(_fenced("text", seen) if seen else "")
        blocks += [block for finding in part.findings for block in _finding(finding, part, style)]
    if report.unknown:
        blocks += ["### Unknown", _bullets((f"{gap.subject}: {gap.reason}" for gap in report.unknown), style)]
    return "\n\n".join(filter(None, blocks))


def _verdict(report: Report) -> str:
    if "answered" in report.details:
        return "explanation"
    if report.status == "unknown" and not failure_counts(report):
        return "not all could be checked"
    return (failure_counts(report) or all_clear(report).lower()) + coverage(report)


def _finding(finding: Finding, report: Report, style: Style) -> Iterator[str]:
    yield f"### {finding.severity.capitalize()}: `{finding.rule}`"
    yield _prose(headline(finding, report), style)
    yield _bullets(finding.evidence, style)
    for number, fix in enumerate(finding.fixes):
        yield f"**{fix_label('Or' if number else 'Fix', fix)}** {_prose(fix.summary, style)}"
        if fix.commands:
            yield _fenced("sh", "\n".join(map(printable, fix.commands)))
        yield from (_prose(note, style) for note in fix.notes)
    yield from (f"> {_prose(caution, style)}" for caution in finding.cautions)


def _bullets(lines: Iterable[str], style: Style) -> str:
    return "\n".join(f"- {_prose(line, style)}" for line in lines)


def _prose(text: str, style: Style) -> str:
    """Escaped, apart from what it has in backticks itself."""
    parts = _CODE_SPAN.split(style.plain(text))
    return "".join(part if number % 2 else _MARKUP.sub(r"\\\g<0>", part) for number, part in enumerate(parts))


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
