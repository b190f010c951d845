"""make's functions that only compute with text."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

from mkldoctor.formats.make.syntax import stem_of
from mkldoctor.formats.unknown_text import is_known, optional, result_of, spelled_out, unknowns_in


class TextFunction(NamedTuple):
    arguments: int
    compute: Callable[..., str]
    is_by_word: bool = False  # each word of its last argument gives its own part of the result

    def result(self, name: str, arguments: list[str]) -> str:
        *options, text = arguments
        if all(map(is_known, arguments)):
            return self.compute(*arguments)
        if not (self.is_by_word and all(map(is_known, options))):
            return result_of(f"$({name} {','.join(arguments)})")
        return " ".join(filter(None, (self._of_word(options, word) for word in text.split())))

    def most_work(self, arguments: list[str]) -> int:
        """In characters, since each word may be joined to, or tried against, all the other arguments."""
        *options, text = arguments
        if self.compute is _subst:
            return text.count(options[0]) * len(options[1])
        general = (word for option in options for word in option.split() if "%" in word or self.compute not in _FILTERS)
        return sum(map(len, general)) * (text.count(" ") + 1)

    def _of_word(self, options: list[str], word: str) -> str:
        if is_known(word):
            return self.compute(*options, word)
        if all(unknown.is_optional for unknown in unknowns_in(word)):
            return optional(self.compute(*options, spelled_out(word)))
        return result_of(word)


def _subst(old: str, new: str, text: str) -> str:
    return text.replace(old, new) if old else text + new


def _patsubst(pattern: str, replacement: str, text: str) -> str:
    def replaced(word: str) -> str:
        if (stem := stem_of(pattern, word)) is None:
            return word
        return replacement.replace("%", stem, 1) if "%" in pattern else replacement

    return " ".join(filter(None, map(replaced, text.split())))


def _filter(patterns: str, text: str, *, keep: bool = True) -> str:
    listed = set(patterns.split())
    general = [pattern for pattern in listed if "%" in pattern]

    def matches(word: str) -> bool:
        return word in listed or any(stem_of(pattern, word) is not None for pattern in general)

    return " ".join(word for word in text.split() if matches(word) == keep)


def _filter_out(patterns: str, text: str) -> str:
    return _filter(patterns, text, keep=False)


def _wordlist(first: str, last: str, text: str) -> str:
    if not all(number.strip().isdecimal() and len(number) < 20 for number in (first, last)):
        return result_of(f"$(wordlist {first},{last},...)")
    return " ".join(text.split()[max(int(first) - 1, 0) : int(last)])


def _join(left: str, right: str) -> str:
    return " ".join(map("".join, zip_longest(left.split(), right.split(), fillvalue="")))


def _suffix(word: str) -> str:
    _, dot, ending = posixpath.basename(word).rpartition(".")
    return dot and dot + ending


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(map(change, text.split()))


_FILTERS = (_filter, _filter_out)
TEXT_FUNCTIONS = {
    "subst": TextFunction(3, _subst, True),
    "patsubst": TextFunction(3, _patsubst, True),
    "strip": TextFunction(1, _each(str), True),
    "findstring": TextFunction(2, lambda part, text: part if part in text else ""),
    "filter": TextFunction(2, _filter, True),
    "filter-out": TextFunction(2, _filter_out, True),
    "sort": TextFunction(1, lambda text: " ".join(sorted(set(text.split())))),
    "word": TextFunction(2, lambda number, text: _wordlist(number, number, text)),
    "wordlist": TextFunction(3, _wordlist),
    "words": TextFunction(1, lambda text: str(len(text.split()))),
    "firstword": TextFunction(1, lambda text: "".join(text.split()[:1])),
    "lastword": TextFunction(1, lambda text: "".join(text.split()[-1:])),
    "dir": TextFunction(1, _each(lambda word: word[: word.rfind("/") + 1] or "./"), True),
    "notdir": TextFunction(1, _each(posixpath.basename), True),
    "suffix": TextFunction(1, lambda text: " ".join(filter(None, map(_suffix, text.split()))), True),
    "basename": TextFunction(1, _each(lambda word: word.removesuffix(_suffix(word))), True),
    "addsuffix": TextFunction(2, lambda suffix, text: " ".join(word + suffix for word in text.split()), True),
    "addprefix": TextFunction(2, lambda prefix, text: " ".join(prefix + word for word in text.split()), True),
    "join": TextFunction(2, _join),
}
