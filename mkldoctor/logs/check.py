"""The possible causes of each error in a program's output. No file is looked at."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mkldoctor.finding import SEVERITIES, Evidence, Finding, distinct
from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.log_text import lines_of
from mkldoctor.logs.message import Message
from mkldoctor.logs.reader import LogReader
from mkldoctor.pipeline import judge_facts

MAX_ERRORS = 10


class JudgedMessage(NamedTuple):
    message: Message
    causes: list[Finding]  # likeliest first

    def quoting_it(self) -> list[Finding]:
        """The causes, of which the first shows the line that they are about."""
        first, *others = self.causes
        return [first.with_evidence(Evidence.quote(self.message.line), first=True), *others]


def findings_in(text: str) -> list[Finding]:
    reader = LogReader()
    for line in lines_of([text], LogSkimmer(reader.cues)):
        reader.feed(line)
    errors = judge_messages(reader.messages())[:MAX_ERRORS]
    return distinct(finding for error in errors for finding in error.quoting_it())


def judge_messages(messages: Iterable[Message]) -> list[JudgedMessage]:
    """Those that have a cause: errors before notices, and other projects' errors after ours."""
    judged = (JudgedMessage(message, list(judge_facts([message]).findings)) for message in messages)
    return sorted((error for error in judged if error.causes), key=_weight)


def _weight(error: JudgedMessage) -> tuple[int, bool]:
    likeliest = error.causes[0]
    return SEVERITIES.index(likeliest.severity), likeliest.rule == "unrelated-error"
