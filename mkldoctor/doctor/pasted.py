"""What do the errors in this text mean?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from mkldoctor.doctor.verbose_log import VerboseLog
from mkldoctor.facts.messages import Message
from mkldoctor.finding import SEVERITIES, Finding, Report, Unknown
from mkldoctor.formats.pasted import lines_of
from mkldoctor.gather.messages.reader import CUES, Reader
from mkldoctor.rules import diagnose
from mkldoctor.text import counted

MOST_ERRORS = 10
_UNRELATED = "unrelated-error"


def findings_in(text: str) -> list[Finding]:
    """The likely causes of each error in a program's output, worst first. No file is looked at."""
    reader = Reader()
    for line in lines_of([text], CUES):
        reader.feed(line)
    return _in_order([_candidates(message) for message in reader.messages()][:MOST_ERRORS])


def explain_text(blocks: Iterable[str]) -> Report:
    """As `findings_in`, with what whole logs and this machine's files can add."""
    from mkldoctor.doctor.confirming import Confirmation

    reader, verbose_log = Reader(), VerboseLog()
    for line in lines_of(blocks, CUES):
        reader.feed(line)
        verbose_log.feed(line)
    confirmation = Confirmation()
    errors = [(message, causes) for message in reader.messages() if (causes := _candidates(message))]
    errors.sort(key=lambda error: _weight(error[1]))
    findings = _in_order([confirmation.narrowed(*error) for error in errors[:MOST_ERRORS]])
    left_out = len(errors) - MOST_ERRORS
    unknown = [Unknown("the text", f"{counted(left_out, 'more error')} not shown")] if left_out > 0 else []
    usage = verbose_log.report() or Report()
    details = {"answered": bool(findings or usage.details), **usage.details}
    return Report((*findings, *usage.findings), (*unknown, *usage.unknown), details)


def _candidates(message: Message) -> list[Finding]:
    causes = diagnose([message], "load", "build", "message")
    return [_quoting(message, cause) for cause in causes[:1]] + causes[1:]


def _quoting(message: Message, finding: Finding) -> Finding:
    """In a long log, the reader needs to know which line is meant."""
    if any(message.line in line for line in finding.evidence):
        return finding
    return replace(finding, evidence=(*finding.evidence, f"the message: {message.line}"))


def _weight(causes: Sequence[Finding]) -> tuple[int, bool]:
    return SEVERITIES.index(causes[0].severity), causes[0].rule == _UNRELATED


def _in_order(errors: Iterable[list[Finding]]) -> list[Finding]:
    findings: dict[tuple[str, str], Finding] = {}
    for causes in sorted(filter(None, errors), key=_weight):
        for finding in causes:
            findings.setdefault((finding.rule, finding.summary), finding)
    return list(findings.values())
