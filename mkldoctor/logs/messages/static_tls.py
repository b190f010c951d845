"""What the loader says when its reserve of thread-local storage is used up."""

from __future__ import annotations

from re import Match

from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.patterns import PatternTable, ReaderState, file_before

patterns = PatternTable()


@frozen
class StaticTlsSpent(LoadMessage):
    """The reserve of thread-local storage is used up."""


@patterns.reads(
    "static tls",
    r"cannot (?:allocate memory in|load any more objects? with) static TLS",
    "ImportError: /usr/lib/libgomp.so.1: cannot allocate memory in static TLS block",
)
def _static_tls(match: Match[str], state: ReaderState) -> Message:
    return StaticTlsSpent(file_before(match))
