"""Find which of many fixed phrases a text holds, without trying each."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

_WORD = re.compile("[a-z]+")
_LETTERS_ONLY = bytes(byte if ord("a") <= byte <= ord("z") else ord(" ") for byte in range(256))
_START = 3  # letters by which a key is found inside a longer word
_SHORT_TEXT = 20_000  # characters. Up to here, trying every cue is quicker than filing them
_WORDS_REMEMBERED = 20_000
_LONGEST_REMEMBERED = 100


class CueIndex:
    """Each cue is filed under its longest word, its key. A log has few distinct words, so each is looked up once."""

    def __init__(self, cues: Iterable[str]) -> None:
        self.cues = list(cues)
        self._searched = 0
        self._remembered = lru_cache(_WORDS_REMEMBERED)(self._keys_within)

    def found_in(self, lowered: str) -> set[str]:
        self._searched += len(lowered)
        candidates = self.cues if self._searched <= _SHORT_TEXT else self._candidates(lowered)
        return {cue for cue in candidates if cue in lowered}

    def _candidates(self, lowered: str) -> list[str]:
        """The cues whose key is there. In a long text, where trying one costs more, all their words must be."""
        words = set(lowered.encode("ascii", "replace").translate(_LETTERS_ONLY).decode().split())
        keys = {""}
        for word in words:
            keys.update(self._remembered(word) if len(word) <= _LONGEST_REMEMBERED else self._keys_within(word))
        filed = [cue for key in keys for cue in self._by_key.get(key, ())]
        if len(lowered) <= _SHORT_TEXT:
            return filed
        vocabulary = " ".join(words)
        return [cue for cue in filed if all(word in vocabulary for word in _WORD.findall(cue))]

    def _keys_within(self, word: str) -> list[str]:
        starts = {word[at : at + _START] for at in range(len(word) - _START + 1)}
        return [key for start in starts for key in self._keys_by_start.get(start, ()) if key in word]

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        """A cue with no word long enough is filed under the empty key, and always tried."""
        by_key: dict[str, list[str]] = {}
        for cue in self.cues:
            longest = max(_WORD.findall(cue), key=len, default="")
            by_key.setdefault(longest if len(longest) >= _START else "", []).append(cue)
        return by_key

    @cached_property
    def _keys_by_start(self) -> dict[str, list[str]]:
        by_start: dict[str, list[str]] = {}
        for key in self._by_key:
            by_start.setdefault(key[:_START], []).append(key)
        return by_start
