"""Take a log line by line, and keep a bounded record of its errors."""

from __future__ import annotations

import pkgutil
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import islice, starmap

from mkldoctor.formats.credentials import redacted_part
from mkldoctor.formats.cues import CueIndex
from mkldoctor.formats.translations import in_english
from mkldoctor.formats.wrapping import WrappedLine
from mkldoctor.logs import clues, messages
from mkldoctor.logs.catalogue.index import Catalogue, catalogue
from mkldoctor.logs.merge_by_cause import kind_of, merged_by_cause
from mkldoctor.logs.message import Message, Standing
from mkldoctor.logs.patterns import MessagePattern, ReaderState
from mkldoctor.logs.platforms import Platform
from mkldoctor.logs.surroundings import Sighting, Surroundings
from mkldoctor.logs.wrapped_lines import Matches, rejoined

MAX_OF_A_KIND = 100
_MAX_IN_A_LINE = 20
_LONGEST_QUOTE = 300
_TOO_COMMON = 100  # lines with one cue
_ALARMS = {"error", "fatal", "fail", "cannot", "could not", "not found", "undefined", "unable"}

_TRACE = ("onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,", "MKL_VERBOSE ")
_TESTS_WITHOUT_FAULT = (" PASSED", " SKIPPED", " XFAIL")
_TRACE_WORTH_READING = re.compile(" architecture |,error,|:check,")


@cache
def known_patterns() -> list[MessagePattern]:
    """Those of `logs/messages`. The linker's come first, because lld's `undefined symbol` is not the loader's."""
    names = sorted(module.name for module in pkgutil.iter_modules(messages.__path__))
    modules = [import_module(f"{messages.__name__}.{name}") for name in dict.fromkeys(["linker", *names])]
    return [pattern for module in modules for pattern in getattr(module, "patterns", ())]


class LogReader:
    def __init__(self, *, with_catalogue: bool = True) -> None:
        self._patterns = known_patterns()
        self._catalogue = catalogue() if with_catalogue else Catalogue([])
        self._cues_in_code = dict.fromkeys(cue for pattern in self._patterns for cue in pattern.cues)
        self.index = CueIndex(dict.fromkeys((*self._cues_in_code, *self._catalogue.cues, *_ALARMS)))
        self._lines_with: Counter[str] = Counter()
        self._state = ReaderState()
        self._found: dict[Message, Sighting] = {}
        self._kinds: Counter[object] = Counter()
        self._surroundings = Surroundings()

    def feed(self, line: str) -> None:
        if not isinstance(line, WrappedLine):
            self._read_line(line)
            return
        for whole in rejoined(line.parts, self._matches_in):
            self._read_line(in_english(whole))

    def messages(self) -> list[Message]:
        """One for each error, with its consequences folded in, and the clues nearest to it."""
        everywhere = [*self._surroundings.lines_with_clues, *(message.line for message in self._found)]
        by_line = {message.line: sighting for message, sighting in reversed(self._found.items())}
        merged = merged_by_cause(list(filter(None, starmap(self._in_its_surroundings, self._found.items()))))

        @cache
        def clues_of(line: str, platform: Platform) -> clues.Clues:
            sighting = by_line[line]
            return clues.clues_in(
                [*everywhere, *sighting.with_clues], self._surroundings.text_around(sighting), platform
            )

        return [replace(message, clues=clues_of(message.line, message.platforms[0])) for message in merged]

    def _in_its_surroundings(self, message: Message, sighting: Sighting) -> Message | None:
        placed = replace(message, line_numbers=frozenset(sighting.line_numbers), is_outlived=sighting.is_outlived)
        return placed.seen_in(self._surroundings.text_around(sighting))

    def _read_line(self, line: str) -> None:
        if line.startswith(_TRACE) and not _TRACE_WORTH_READING.search(line):  # they come by the million
            return
        if any(outcome in line for outcome in _TESTS_WITHOUT_FAULT):  # its name may quote any error
            return
        lowered = line.lower()
        if not line.startswith(">>>"):
            self._state.symbol = None
        cues = self.index.found_in(lowered)
        is_explained = False
        for pattern in self._cued_by(cues):
            if not (is_explained and pattern.is_vague):  # those are the slowest to compile, and would not be heard
                is_explained |= any(map(_is_an_error_of_ours, self._read(pattern, line)))
        self._lines_with.update(cues)
        self._surroundings.move_past(line, lowered)

    def _cued_by(self, cues: set[str]) -> Iterator[MessagePattern]:
        if any(cue in self._cues_in_code for cue in cues):
            yield from (pattern for pattern in self._patterns if not cues.isdisjoint(pattern.cues))
        yield from self._catalogue.patterns_cued_by(self._telling(cues))

    def _telling(self, cues: set[str]) -> Iterable[str]:
        """A build's log may name MKL on every line. Such a cue then counts only beside a word of alarm."""
        return cues if cues & _ALARMS else (cue for cue in cues if self._lines_with[cue] < _TOO_COMMON)

    def _matches_in(self, line: str) -> Matches:
        return {
            (pattern.regex, match.start()): match
            for pattern in self._cued_by(self.index.found_in(line.lower()))
            if not pattern.is_vague
            for match in pattern.matches(line)
        }

    def _read(self, pattern: MessagePattern, line: str) -> list[Message]:
        read = []
        for match in islice(pattern.matches(line), _MAX_IN_A_LINE):
            if message := pattern.read(match, self._state):
                self._record(message, line, match)
                read.append(message)
        return read

    def _record(self, message: Message, line: str, match: re.Match[str]) -> None:
        if sighting := self._found.get(message):
            if len(sighting.line_numbers) < MAX_OF_A_KIND:
                sighting.line_numbers.append(self._surroundings.line_number)
        elif self._kinds[kind_of(message)] < MAX_OF_A_KIND:
            self._kinds[kind_of(message)] += 1
            around = line[max(match.start() - 1000, 0) : match.end() + 1000]
            self._found[replace(message, line=_quoted(line, match))] = self._surroundings.sighting(around)


def _is_an_error_of_ours(message: Message) -> bool:
    """Whatever the lines around it say. A catalogue entry may yet be ruled out by them."""
    return message.standing is Standing.IN_CODE and message.is_math and not message.is_aside


def _quoted(line: str, match: re.Match[str]) -> str:
    start = max(match.start() - _LONGEST_QUOTE, 0)
    end = match.start() + _LONGEST_QUOTE
    return ("..." if start else "") + redacted_part(line, start, end) + ("..." if end < len(line) else "")
