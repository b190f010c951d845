"""Skim a long log for the places that are worth reading line by line."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from mkldoctor.formats.cues import CueIndex

MAX_HITS = 20  # of one cue in one block; a flood of errors has no more to say after its first few
_LEAD = 8000  # characters before a hit: the traceback, or the command that failed
_TAIL = 2000  # and after it: the stack trace, or the advice


class LogSkimmer:
    def __init__(self, cues: CueIndex, every: Iterable[str] = ()) -> None:
        """Keeps the lines around `cues`, and all lines with one of `every`. Both are in lower case."""
        self._cues = cues
        self._every = list(every)
        self._unread = ""

    def kept(self, block: str) -> str:
        block = self._unread + block
        lowered = block.replace("\u0130", "i").lower()  # only this letter's lower case is longer, and shifts offsets
        found = self._cues.found_in(lowered)
        spans = [span for cue in found for span in islice(_spans(lowered, cue, _LEAD, _TAIL), MAX_HITS)]
        spans += (span for cue in self._every for span in _spans(lowered, cue, 0, 0))
        pieces, done = [], 0
        for start, end in sorted(spans):
            if end > done:
                pieces.append(block[max(start, done) : end])
                done = end
        self._unread = block[max(done, len(block) - _LEAD) :]
        return "\n".join(pieces)


def _spans(text: str, cue: str, lead: int, tail: int) -> Iterator[tuple[int, int]]:
    """Whole lines, from `lead` characters before each line that holds the cue to `tail` after it."""
    end = 0
    while (at := text.find(cue, end)) >= 0:
        end = _end_of_line(text, at)
        yield text.rfind("\n", 0, max(at - lead, 0)) + 1, _end_of_line(text, end + tail)


def _end_of_line(text: str, at: int) -> int:
    end = text.find("\n", at)
    return end if end >= 0 else len(text)
