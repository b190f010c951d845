"""Lines, comments, references and patterns, as make delimits them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_BRACKETS = {"(": re.compile(r"[()]"), "{": re.compile(r"[{}]")}
_MODIFIERS = re.compile(r"(?:(?:export|unexport|override|private)[ \t]+(?![ \t]*(?:[+?!]|:{0,3})=)){0,4}")
_OPERATOR = re.compile(r"[ \t]*([+?!]|:{0,3})=[ \t]*")


class Line(NamedTuple):
    """With its continuations."""

    text: str
    file: str = ""
    numbers: tuple[int, int] | None = None  # the first and the last; None if `$(eval)` or make itself wrote it


class Assignment(NamedTuple):
    head: str  # as written: `export NAME +=`
    name: str  # not yet expanded
    operator: str  # what stands before the `=`
    value: str
    modifiers: tuple[str, ...] = ()


def logical_lines(text: str, file: str) -> Iterator[Line]:
    parts: list[str] = []
    for number, part in enumerate([*text.split("\n"), ""], 1):
        parts.append(part)
        if _backslashes_before(part, len(part)) % 2 == 0:
            yield Line("\n".join(parts), file, (number - len(parts) + 1, number) if file else None)
            parts = []


def joined(text: str) -> str:
    """Each continuation, with the blanks around it, becomes one space."""
    first, *rest = text.split("\\\n")
    if not rest:
        return text
    middle = (part.strip(" \t") for part in rest[:-1])
    return " ".join([first.rstrip(" \t"), *filter(None, middle), rest[-1].lstrip(" \t")])


def without_comment(text: str) -> str:
    pieces, start = [], 0
    for at in outside_references(text, "#"):
        backslashes = _backslashes_before(text, at)
        pieces.append(text[start : at - (backslashes + 1) // 2])
        if backslashes % 2 == 0:
            return "".join(pieces)
        start = at
    return "".join([*pieces, text[start:]])


def outside_references(text: str, characters: str) -> Iterator[int]:
    """Where these characters stand, other than in `$(...)`."""
    sought, at = re.compile(f"[${re.escape(characters)}]"), 0
    while found := sought.search(text, at):
        if found[0] == "$":
            at = end_of_reference(text, found.start())
        else:
            yield found.start()
            at = found.end()


def end_of_reference(text: str, start: int) -> int:
    """make counts only the kind of bracket that opened it."""
    if not (brackets := _BRACKETS.get(text[start + 1 : start + 2])):
        return min(start + 2, len(text))
    depth = 0
    for bracket in brackets.finditer(text, start):
        depth += 1 if bracket[0] in "({" else -1
        if not depth:
            return bracket.end()
    return len(text)


def arguments_of(text: str, most: int, brackets: str = "()") -> list[str]:
    """Split at commas outside brackets. The last argument keeps any further ones."""
    arguments: list[str] = []
    depth = start = 0
    for mark in re.finditer(f"[,{brackets}]", text):
        if mark[0] != ",":
            depth += 1 if mark[0] == brackets[0] else -1
        elif depth <= 0 and len(arguments) + 1 < most:
            arguments.append(text[start : mark.start()])
            start = mark.end()
    return [*arguments, text[start:]]


def modifiers_of(text: str) -> tuple[tuple[str, ...], str]:
    """The words such as `override` that start a line, and the rest of it."""
    found = _MODIFIERS.match(text)
    return (tuple(found[0].split()), text[found.end() :]) if found else ((), text)


def assignment_in(text: str) -> Assignment | None:
    modifiers, rest = modifiers_of(text)
    end = next(outside_references(rest, " \t:="), len(rest))
    if rest.startswith(("+=", "?=", "!="), max(end - 1, 0)):
        end -= 1
    if end <= 0 or not (operator := _OPERATOR.match(rest, end)):
        return None
    value = rest[operator.end() :]
    return Assignment(text[: len(text) - len(value)].rstrip(), rest[:end], operator[1], value, modifiers)


def names_in(text: str) -> list[str]:
    """The variables that the text refers to by their plain names."""
    return re.findall(r"\$[({]([\w.-]+)[)}:]", text)


def stem_of(pattern: str, word: str) -> str | None:
    """What `%` stands for, if the word matches."""
    before, percent, after = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(before) + len(after) and word.startswith(before) and word.endswith(after)
    return word[len(before) : len(word) - len(after)] if fits else None


def _backslashes_before(text: str, end: int) -> int:
    start = end
    while start and text[start - 1] == "\\":
        start -= 1
    return end - start
