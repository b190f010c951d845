"""Take a log line by line, and keep a bounded record of its errors."""

from __future__ import annotations

import re
from collections import Counter, deque
from dataclasses import replace
from itertools import islice

from mkldoctor.facts.messages import Message
from mkldoctor.gather.messages import building, clues, installing, loading, running
from mkldoctor.gather.messages.folding import folded, kind_of
from mkldoctor.gather.messages.wording import Earlier, Wording

MOST_OF_A_KIND = 100
_NEARBY = 40  # telling lines before an error that count as its own
_MOST_IN_A_LINE = 20
_LONGEST_QUOTE = 300

# The linker's words come first, because lld's `undefined symbol` is not the loader's.
_WORDINGS = [*building.wordings, *loading.wordings, *running.wordings, *installing.wordings]
CUES = list(dict.fromkeys(cue for wording in _WORDINGS for cue in wording.cues))
_TRACE = ("onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,", "MKL_VERBOSE ")


class Reader:
    def __init__(self) -> None:
        self._earlier = Earlier()
        self._found: dict[Message, tuple[str, ...]] = {}  # with the lines that led up to each
        self._kinds: Counter[object] = Counter()
        self._opening: list[str] = []
        self._recent: deque[str] = deque(maxlen=_NEARBY)

    def feed(self, line: str) -> None:
        if line.startswith(_TRACE) and " architecture " not in line:  # they come by the million, and hold no error
            return
        lowered = line.lower()
        if not line.startswith(">>>"):
            self._earlier.symbol = None
        if cues := {cue for cue in CUES if cue in lowered}:
            for wording in _WORDINGS:
                if not cues.isdisjoint(wording.cues):
                    self._read(wording, line)
        if clues.is_telling(lowered):
            (self._opening if len(self._opening) < _NEARBY else self._recent).append(line)

    def messages(self) -> list[Message]:
        """One for each error, with its consequences folded in, and the clues nearest to it."""
        everywhere = [*self._opening, *self._recent, *(message.line for message in self._found)]
        leading_up = {message.line: lines for message, lines in self._found.items()}
        return [
            replace(one, clues=clues.clues_in([*everywhere, *leading_up[one.line]]))
            for one in folded(list(self._found))
        ]

    def _read(self, wording: Wording, line: str) -> None:
        for match in islice(re.finditer(wording.pattern, line), _MOST_IN_A_LINE):
            message = wording.read(match, self._earlier)
            if message and message not in self._found and self._kinds[kind_of(message)] < MOST_OF_A_KIND:
                self._kinds[kind_of(message)] += 1
                around = line[max(match.start() - 1000, 0) : match.end() + 1000]
                leading_up = (*self._opening, *self._recent, around)[-_NEARBY:]
                self._found[replace(message, line=_quoted(line, match))] = leading_up


def _quoted(line: str, match: re.Match[str]) -> str:
    start = max(match.start() - _LONGEST_QUOTE, 0)
    end = match.start() + _LONGEST_QUOTE
    return "..." * (start > 0) + line[start:end] + "..." * (end < len(line))
