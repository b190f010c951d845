"""What do the errors in this log mean, given its own commands and the files on this machine?"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from mkldoctor.explanations import build_log
from mkldoctor.explanations.configure_log import without_probes
from mkldoctor.explanations.confirm import Confirmation
from mkldoctor.finding import Report, Unknown, distinct
from mkldoctor.formats.log_skimmer import LogSkimmer
from mkldoctor.formats.log_text import lines_of
from mkldoctor.logs.check import MAX_ERRORS, judge_messages
from mkldoctor.logs.message import Message
from mkldoctor.logs.reader import LogReader
from mkldoctor.report.redaction import without_secrets
from mkldoctor.sections import Details
from mkldoctor.text import counted

_LINES_AT_A_GLANCE = 8


def explain_log(blocks: Iterable[str], on_line: Callable[[str], None] = lambda line: None) -> Report:
    """`on_line` gets every line that is read, which includes all of oneDNN's and MKL's verbose lines."""
    reader, commands, count = LogReader(), build_log.BuildLog(), 0
    for line in lines_of(without_probes(blocks), LogSkimmer(reader.index, every=["_verbose", *build_log.CUES])):
        count += 1
        reader.feed(line)
        commands.feed(line)
        on_line(line)
    messages = reader.messages()
    if settled := commands.findings(messages):
        messages = _without(build_log.settled_by(settled, messages), messages)
    errors, confirmation = judge_messages(messages), Confirmation()
    findings = list(settled)
    for error in errors[:MAX_ERRORS]:
        error = error._replace(causes=confirmation.narrowed(*error))
        findings += error.quoting_it() if count > _LINES_AT_A_GLANCE or len(errors) > 1 else error.causes
    left_out = len(errors) - MAX_ERRORS
    unknown = [Unknown("the text", f"{counted(left_out, 'more error')} not shown")] if left_out > 0 else []
    details = Details(answered=bool(findings))
    if all(finding.severity == "info" for finding in findings):
        details |= _leads(_without([error.message for error in errors], messages), with_fallback=not findings)
    return without_secrets(Report(tuple(distinct(findings)), tuple(unknown), details))


def _without(explained: Sequence[Message], messages: Sequence[Message]) -> list[Message]:
    """Also without the other readings of their lines."""
    return [message for message in messages if not any(one is message or one.rivals(message) for one in explained)]


def _leads(unexplained: Sequence[Message], *, with_fallback: bool) -> Details:
    if not unexplained:
        return Details()
    from mkldoctor.logs.catalogue.leads import leads_in

    leads = leads_in(unexplained, with_fallback=with_fallback)
    return Details(answered=False, leads=leads) if leads else Details()
