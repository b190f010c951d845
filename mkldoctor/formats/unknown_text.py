"""Placeholders for text that only running something could give. One is a single word, to make and to a shell."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_START, _END = "\0", "\1"
_PLACEHOLDER = re.compile(f"{_START}([0-9a-f]+){_END}")
_LONGEST = 300  # characters that a placeholder remembers


class UnknownText(NamedTuple):
    text: str
    is_optional: (
        bool  # some of `text` stands here, or nothing. Otherwise `text` is an expression, and may give anything
    )


def result_of(expression: str) -> str:
    """Where the expression holds a placeholder itself, that one is the reason."""
    inner = next((unknown.text for unknown in unknowns_in(expression) if not unknown.is_optional), None)
    return _placeholder("!", inner or " ".join(spelled_out(expression).split())[:_LONGEST])


def optional(text: str) -> str:
    """For text that a condition which cannot be evaluated may leave out."""
    if not text.strip():
        return ""
    spelled = spelled_out(text)
    is_plain = len(spelled) <= _LONGEST and all(unknown.is_optional for unknown in unknowns_in(text))
    return _placeholder("?", spelled) if is_plain else result_of(text)


def is_known(text: str) -> bool:
    return _START not in text


def unknowns_in(text: str) -> Iterator[UnknownText]:
    return map(_read, _PLACEHOLDER.finditer(text))


def spelled_out(text: str) -> str:
    return _PLACEHOLDER.sub(lambda found: _read(found).text, text)


def without_unknowns(text: str) -> str:
    return _PLACEHOLDER.sub("", text)


def known_start(text: str) -> str:
    return text.partition(_START)[0]


def _placeholder(kind: str, text: str) -> str:
    return _START + (kind + text).encode(errors="replace").hex() + _END


def _read(found: re.Match[str]) -> UnknownText:
    text = bytes.fromhex(found[1][: len(found[1]) // 2 * 2]).decode(errors="replace")
    return UnknownText(text[1:], text.startswith("?"))
