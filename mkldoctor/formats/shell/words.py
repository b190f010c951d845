"""Read one word of a shell script, with its quotes and expansions."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from mkldoctor import limits
from mkldoctor.errors import InputError
from mkldoctor.formats.shell.syntax import Block, Part, ShellParameter, Substitution, Text, Word

WORD_ENDS = " \t\n;&|()<>"
_PLAIN = re.compile(r"""[^ \t\n;&|()<>\\'"`$}?*+@!]+|.""", re.S)
_SINGLE_QUOTED = re.compile(r"'([^']*)'")
_C_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*)'", re.S)
_BACKQUOTED = re.compile(r"`((?:[^`\\]|\\.)*)`", re.S)
_NAME = re.compile(r"\$([A-Za-z_]\w*|[\d@*#?$!-])")
_IN_BRACES = re.compile(r"\$\{([#!]?\w+|[@*#?$!-])(?:\[([^\]}]*)\])?(:?[-=+?]|##?|%%?|//?|:)?")
_PATTERN_LIST = re.compile(r"[?*+@!<>]\(")  # bash's extended patterns, and process substitution


class WordReader(ABC):
    def __init__(self, text: str, name: str, depth: int = 0) -> None:
        self.text = text
        self.name = name
        self.at = 0
        self.depth = depth

    @abstractmethod
    def substituted(self, text: str | None) -> Block:
        """The commands in this text, or else those from here to the closing parenthesis."""

    def error(self, reason: str) -> InputError:
        line = self.text.count("\n", 0, self.at) + 1
        return InputError(self.name, f"cannot be read as a shell script: {reason} (line {line})")

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self.text, self.at):
            self.at = found.end()
        return found

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        limits.SHELL_DEPTH.enforce(self.depth, self.name)
        yield
        self.depth -= 1

    def word(self, ends: str = WORD_ENDS) -> Word:
        start = self.at
        return Word(self._parts(ends, is_quoted=False), start, self.at)

    def parenthesized(self) -> str:
        """From the next opening parenthesis to the one that closes it."""
        start, depth = self.at, 0
        for found in re.compile(r"[()]").finditer(self.text, start):
            depth += 1 if found[0] == "(" else -1
            if not depth:
                self.at = found.end()
                return self.text[start : self.at]
        raise self.error("a parenthesis is never closed")

    def _parts(self, ends: str, *, is_quoted: bool) -> tuple[Part, ...]:
        parts: list[Part] = []
        while self.at < len(self.text):
            if ends == WORD_ENDS and _PATTERN_LIST.match(self.text, self.at):
                parts.append(Substitution(self.parenthesized(), is_quoted))
            elif self.text[self.at] in ends:
                break
            else:
                parts += self._part(is_quoted)
        return tuple(parts)

    def _enclosed(self, end: str, *, is_quoted: bool) -> tuple[Part, ...]:
        with self.nested():
            start, parts = self.at, self._parts(end, is_quoted=is_quoted)
        if self.at >= len(self.text):
            self.at = start
            raise self.error(f"a closing {end} is missing")
        self.at += 1
        return parts

    def _part(self, is_quoted: bool) -> tuple[Part, ...]:
        character = self.text[self.at]
        if character == "\\":
            escaped, self.at = self.text[self.at + 1 : self.at + 2], self.at + 2
            keeps_backslash = is_quoted and escaped not in '$`"\\'
            return () if escaped == "\n" else (Text("\\" + escaped if keeps_backslash else escaped, True),)
        if character == '"':
            self.at += 1
            return self._enclosed('"', is_quoted=True) or (Text("", True),)
        if character == "'" and not is_quoted:
            return (Text(self._quoted(_SINGLE_QUOTED), True),)
        if character == "`":
            body = re.sub(r"\\([$`\\])", r"\1", self._quoted(_BACKQUOTED))
            return (Substitution(f"`{body}`", is_quoted, self.substituted(body)),)
        if character == "$" and (expansion := self._expansion(is_quoted)):
            return (expansion,)
        start = self.at
        self.take(_PLAIN)
        return (Text(self.text[start : self.at], is_quoted),)

    def _quoted(self, pattern: re.Pattern[str]) -> str:
        if not (found := self.take(pattern)):
            raise self.error("a quote is never closed")
        return found[1]

    def _expansion(self, is_quoted: bool) -> Part | None:
        start = self.at
        if self.text.startswith("$((", start):
            return Substitution(self.parenthesized(), is_quoted)
        if self.text.startswith("$(", start):
            self.at += 2
            body = self.substituted(None)
            return Substitution(self.text[start : self.at], is_quoted, body)
        if self.text.startswith("$'", start) and not is_quoted:
            text = self._quoted(_C_QUOTED).replace("\\n", "\n").replace("\\t", "\t")
            return Substitution(self.text[start : self.at], True) if "\\" in text else Text(text, True)
        if self.text.startswith("${", start):
            found = self.take(_IN_BRACES)
            self.at += 0 if found else 2
            operator = (found and found[3]) or ""
            is_pattern = operator.startswith(("#", "%", "/"))  # its wildcards count even inside double quotes
            operand = self._enclosed("}", is_quoted=is_quoted and not is_pattern)
            if not found or (operand and not operator):
                return Substitution(self.text[start : self.at], is_quoted)
            return ShellParameter(found[1], is_quoted, found[2] or "", operator, operand)
        found = self.take(_NAME)
        return ShellParameter(found[1], is_quoted) if found else None
