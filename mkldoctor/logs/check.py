"""The possible causes of each error in a program's output. No file is looked at."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from mkldoctor.finding import SEVERITIES, Evidence, Finding, as_alternatives, distinct
from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.log_text import lines_of
from mkldoctor.logs.message import MAX_CAUSES, Message, Standing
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
    for line in lines_of([text], LogSkimmer(reader.index)):
        reader.feed(line)
    errors = judge_messages(reader.messages())[:MAX_ERRORS]
    return distinct(finding for error in errors for finding in error.quoting_it())


def judge_messages(messages: Iterable[Message]) -> list[JudgedMessage]:
    """The errors that have a cause: in the order of the text, but notices and other projects' errors after ours."""
    judged = [error for error in map(_judged, messages) if error.causes]
    return sorted(map(_as_one_error, _by_line(judged)), key=_weight)


def _judged(message: Message) -> JudgedMessage:
    causes = list(judge_facts([message]).findings)
    if message.is_outlived:
        causes = [_as_a_notice(cause) if cause.severity == "error" else cause for cause in causes]
    if (platform := message.clues.platform) != "linux":
        from mkldoctor.logs.fit_to_platform import fitted

        causes = [fitted(cause, platform) for cause in causes]
        if message.standing is Standing.IN_CODE:
            causes = [cause.without_check_commands() for cause in causes]
    return JudgedMessage(message, causes)


def _as_a_notice(cause: Finding) -> Finding:
    note = Evidence("The configure step went on and finished, so this matters only if you need that library.")
    return replace(cause.with_evidence(note, first=True), severity="info")


def _by_line(judged: Iterable[JudgedMessage]) -> list[list[JudgedMessage]]:
    """The readings of each error, the best first. A line may match several catalogue entries, and a pattern in code."""
    errors: list[list[JudgedMessage]] = []
    for reading in sorted(judged, key=lambda reading: (reading.message.standing, -reading.message.specificity)):
        same = next((error for error in errors if any(reading.message.rivals(other.message) for other in error)), None)
        if same:
            same.append(reading)
        else:
            errors.append([reading])
    return errors


def _as_one_error(readings: Sequence[JudgedMessage]) -> JudgedMessage:
    best, *others = readings
    causes = list(best.causes)
    if best.message.standing is not Standing.ONLY:
        heard = (other for other in others if other.message.standing is not Standing.FALLBACK)
        for other in heard:
            said = {cause.rule for cause in causes} - {"known-error"}  # a second reading often repeats the first
            causes += [cause for cause in other.causes if cause.rule not in said]
    causes = [cause for cause in causes if not _is_unrelated(cause)] or causes
    # The files on this machine can confirm only a message that code has read.
    message = next((one.message for one in readings if one.message.standing is Standing.IN_CODE), best.message)
    return JudgedMessage(message, as_alternatives(causes[:MAX_CAUSES])) if others else best


def _is_unrelated(cause: Finding) -> bool:
    return cause.rule == "unrelated-error"


def _weight(error: JudgedMessage) -> tuple[int, bool, bool, int]:
    likeliest, message = error.causes[0], error.message
    is_fallback = message.standing is Standing.FALLBACK
    return SEVERITIES.index(likeliest.severity), _is_unrelated(likeliest), is_fallback, min(message.line_numbers)
