"""What do the errors in this text mean?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from mkldoctor.engine import diagnose
from mkldoctor.explanations.build_log import CUES as BUILD_CUES
from mkldoctor.explanations.build_log import SETTLES, BuildLog
from mkldoctor.explanations.confirm import Confirmation
from mkldoctor.finding import SEVERITIES, Finding, Report, Unknown
from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.log_text import lines_of
from mkldoctor.logs.message import Message
from mkldoctor.logs.reader import CUES, LogReader
from mkldoctor.runtime.verbose_log import VerboseLog
from mkldoctor.text import counted

MAX_ERRORS = 10
_LINES_AT_A_GLANCE = 8
_UNRELATED = "unrelated-error"


def findings_in(text: str) -> list[Finding]:
    """The likely causes of each error in a program's output, worst first. No file is looked at."""
    reader = LogReader()
    for line in lines_of([text], LogSkimmer(CUES)):
        reader.feed(line)
    errors = _errors(reader.messages())[:MAX_ERRORS]
    return _distinct(_presented(message, causes, quoting=True) for message, causes in errors)


def explain_text(blocks: Iterable[str]) -> Report:
    """As `findings_in`, with what a log's own commands and this machine's files can add."""
    reader, commands, verbose_log, count = LogReader(), BuildLog(), VerboseLog(), 0
    for line in lines_of(blocks, LogSkimmer(CUES, every=["_verbose", *BUILD_CUES])):
        count += 1
        for listener in (reader, commands, verbose_log):
            listener.feed(line)
    messages = reader.messages()
    if settled := commands.findings(messages):
        messages = [message for message in messages if not isinstance(message, SETTLES)]
    errors, confirmation = _errors(messages), Confirmation()
    quoting = count > _LINES_AT_A_GLANCE or len(errors) > 1
    findings = _distinct(
        _presented(message, confirmation.narrowed(message, causes), quoting=quoting)
        for message, causes in errors[:MAX_ERRORS]
    )
    left_out = len(errors) - MAX_ERRORS
    unknown = [Unknown("the text", f"{counted(left_out, 'more error')} not shown")] if left_out > 0 else []
    usage = verbose_log.report() or Report()
    details = {"answered": bool(settled or findings or usage.details), **usage.details}
    return Report((*settled, *findings, *usage.findings), (*unknown, *usage.unknown), details)


def _errors(messages: Iterable[Message]) -> list[tuple[Message, list[Finding]]]:
    """Each message with its possible causes: errors before notices, and other projects' errors after ours."""
    judged = ((message, diagnose([message], "load", "build", "runtime", "logs")) for message in messages)
    return sorted((error for error in judged if error[1]), key=lambda error: _weight(error[1]))


def _presented(message: Message, causes: list[Finding], *, quoting: bool) -> list[Finding]:
    """Show that they are alternatives; and, in a long log, which line they are about."""
    first, *others = causes
    if quoting:
        first = replace(first, evidence=(f"the message: {message.line}", *first.evidence))
    if others:
        first = replace(first, summary=f"likeliest: {first.summary}")
    return [first, *(replace(other, summary=f"or else: {other.summary}") for other in others)]


def _weight(causes: Sequence[Finding]) -> tuple[int, bool]:
    return SEVERITIES.index(causes[0].severity), causes[0].rule == _UNRELATED


def _distinct(errors: Iterable[list[Finding]]) -> list[Finding]:
    findings: dict[tuple[str, str], Finding] = {}
    for finding in chain.from_iterable(errors):
        findings.setdefault((finding.rule, finding.summary), finding)
    return list(findings.values())
