"""Take a log line by line, and keep a bounded record of its errors."""

from __future__ import annotations

import pkgutil
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import islice

from mkldoctor.engine import rule_modules
from mkldoctor.formats.credentials import redacted_part
from mkldoctor.formats.translations import in_english
from mkldoctor.formats.wrapping import WrappedLine
from mkldoctor.logs import clues, messages
from mkldoctor.logs.merge_by_cause import kind_of, merged_by_cause
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import MessagePattern, PatternTable, ReaderState
from mkldoctor.logs.wrapped_lines import Matches, rejoined

MAX_OF_A_KIND = 100
_NEARBY = 40  # lines with clues before an error that count as its own
_MAX_IN_A_LINE = 20
_LONGEST_QUOTE = 300

_TRACE = ("onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,", "MKL_VERBOSE ")


@cache
def known_patterns() -> list[MessagePattern]:
    """Those of `logs/messages` and of `rules/logs`.

    The linker's come first, because lld's `undefined symbol` is not the loader's.
    """
    names = sorted(module.name for module in pkgutil.iter_modules(messages.__path__))
    shared = [import_module(f"{messages.__name__}.{name}") for name in dict.fromkeys(["linker", *names])]
    values = (value for module in (*shared, *rule_modules("logs")) for value in vars(module).values())
    return [pattern for table in values if isinstance(table, PatternTable) for pattern in table]


class LogReader:
    def __init__(self) -> None:
        self._patterns = known_patterns()
        self.cues = list(dict.fromkeys(cue for pattern in self._patterns for cue in pattern.cues))
        self._state = ReaderState()
        self._found: dict[Message, tuple[str, ...]] = {}  # with the lines that led up to each
        self._kinds: Counter[object] = Counter()
        self._opening: list[str] = []
        self._recent: deque[str] = deque(maxlen=_NEARBY)

    def feed(self, line: str) -> None:
        if not isinstance(line, WrappedLine):
            self._read_line(line)
            return
        for whole in rejoined(line.parts, self._matches_in):
            self._read_line(in_english(whole))

    def messages(self) -> list[Message]:
        """One for each error, with its consequences folded in, and the clues nearest to it."""
        everywhere = [*self._opening, *self._recent, *(message.line for message in self._found)]
        leading_up = {message.line: lines for message, lines in self._found.items()}
        return [
            replace(message, clues=clues.clues_in([*everywhere, *leading_up[message.line]]))
            for message in merged_by_cause(list(self._found))
        ]

    def _read_line(self, line: str) -> None:
        if line.startswith(_TRACE) and " architecture " not in line:  # they come by the million, and hold no error
            return
        lowered = line.lower()
        if not line.startswith(">>>"):
            self._state.symbol = None
        for pattern in self._cued_by(lowered):
            self._read(pattern, line)
        if clues.may_hold_a_clue(lowered):
            (self._opening if len(self._opening) < _NEARBY else self._recent).append(line)

    def _cued_by(self, lowered: str) -> Iterator[MessagePattern]:
        if cues := {cue for cue in self.cues if cue in lowered}:
            yield from (pattern for pattern in self._patterns if not cues.isdisjoint(pattern.cues))

    def _matches_in(self, line: str) -> Matches:
        return {
            (pattern.regex, match.start()): match
            for pattern in self._cued_by(line.lower())
            for match in re.finditer(pattern.regex, line)
        }

    def _read(self, pattern: MessagePattern, line: str) -> None:
        for match in islice(re.finditer(pattern.regex, line), _MAX_IN_A_LINE):
            message = pattern.read(match, self._state)
            if message and message not in self._found and self._kinds[kind_of(message)] < MAX_OF_A_KIND:
                self._kinds[kind_of(message)] += 1
                around = line[max(match.start() - 1000, 0) : match.end() + 1000]
                leading_up = (*self._opening, *self._recent, around)[-_NEARBY:]
                self._found[replace(message, line=_quoted(line, match))] = leading_up


def _quoted(line: str, match: re.Match[str]) -> str:
    start = max(match.start() - _LONGEST_QUOTE, 0)
    end = match.start() + _LONGEST_QUOTE
    return ("..." if start else "") + redacted_part(line, start, end) + ("..." if end < len(line) else "")
