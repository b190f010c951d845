"""Load the catalogue. Parsing all of it would slow every answer.

So an entry's patterns are parsed when a line has one of its cues, and the rest of it when a pattern matches.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from importlib import import_module

from mkldoctor.formats.toml import parse_toml
from mkldoctor.logs.catalogue.entries import MessageEntry, message_entry, named_groups
from mkldoctor.logs.catalogue.known_message import KnownMessage
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import MessagePattern, ReaderState

_PACKAGE = "mkldoctor.rules.catalogue"
_HEADING = "\n[[message]]\n"
_CUES = re.compile(r'\ncues = \["(.*)"\]\n')
_LITERAL_PATTERN = re.compile(r"\npattern = '([^'\n]*)'\n")
_KEY = re.compile(r"\n(?:\w+ = |\[\[)")
_REACH = 1000  # characters on each side of a cue, so that a careless pattern stays quick


class UnparsedEntry:
    def __init__(self, file: str, text: str) -> None:
        listed = _CUES.search(text)
        if not listed:
            raise ValueError(f'{file}: an entry has no line of the form cues = ["...", "..."]: {text[:80]}')
        self.file, self.text = file, text
        self.cues = tuple(listed[1].split('", "'))

    @cached_property
    def patterns(self) -> list[MessagePattern]:
        is_vague = '\nrank = "fallback"\n' in self.text
        return [MessagePattern(self.cues, regex, "", self._read, _REACH, is_vague) for regex in self._regexes()]

    @cached_property
    def entry(self) -> MessageEntry:
        return message_entry(parse_toml(_HEADING + self.text)["message"][0])

    def _regexes(self) -> list[str]:
        if literal := _LITERAL_PATTERN.search(self.text):  # a line that matches nothing then needs no TOML parser
            return [literal[1]]
        start = self.text.index("\npattern = ")
        following = _KEY.search(self.text, start + 1)
        regexes = parse_toml(self.text[start : following.start() if following else None])["pattern"]
        return [regexes] if isinstance(regexes, str) else regexes

    def _read(self, match: re.Match[str], state: ReaderState) -> Message:
        return KnownMessage(self.entry.id, tuple(named_groups(match).items()), self.entry)


class Catalogue:
    def __init__(self, files: Iterable[tuple[str, str]]) -> None:
        self.entries = [UnparsedEntry(name, part) for name, text in files for part in f"\n{text}".split(_HEADING)[1:]]
        self._by_cue: dict[str, list[int]] = {}
        for number, unparsed in enumerate(self.entries):
            for cue in unparsed.cues:
                self._by_cue.setdefault(cue, []).append(number)

    @property
    def cues(self) -> Iterable[str]:
        return self._by_cue

    def patterns_cued_by(self, cues: Iterable[str]) -> Iterator[MessagePattern]:
        for number in sorted({number for cue in cues for number in self._by_cue.get(cue, ())}):
            yield from self.entries[number].patterns


@cache
def catalogue() -> Catalogue:
    return Catalogue(sorted(_files()))


def _files() -> Iterator[tuple[str, str]]:
    folder = import_module(_PACKAGE).__path__[0]
    if not os.path.isdir(folder):  # in the zipapp
        from importlib.resources import files

        yield from ((file.name, file.read_text("utf-8")) for file in files(_PACKAGE).iterdir() if _is_data(file.name))
        return
    for name in filter(_is_data, os.listdir(folder)):
        with open(os.path.join(folder, name), encoding="utf-8") as file:
            yield name, file.read()


def _is_data(name: str) -> bool:
    return name.endswith(".toml")
