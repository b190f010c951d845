"""A Makefile's variables, expanded without running anything."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from mkldoctor import limits

UNKNOWN = "\0"  # starts a word that only make could work out; the rest of the word says what it was
# Every build with MKL gets these answers, and much of MXNet's config.mk hangs on them.
_ON_LINUX = {"shell uname": "Linux", "shell uname -s": "Linux", "shell uname -m": "x86_64", "shell uname -p": "x86_64"}
_BRACKET = re.compile(r"[(){}]")


class MakeVariables:
    """Raises InputError, about `subject`, past a limit."""

    def __init__(self, subject: str, given: Mapping[str, str], is_file: Callable[[str], bool]) -> None:
        self._subject, self._is_file = subject, is_file
        # The parts of a value are joined late, so that `+=` does not copy what is there.
        self._parts = {name: [value] for name, value in {"CC": "cc", "CXX": "g++", "FC": "f77", **given}.items()}
        self._expanded: dict[str, str] = {}  # since the last assignment
        self._references = limits.Budget(limits.VARIABLE_REFERENCES)
        self._text = limits.Budget(limits.EXPANDED_TEXT)

    def is_defined(self, name: str) -> bool:
        return any(self._parts.get(name, ()))

    def assign(self, name: str, operator: str | None, value: str, is_certain: bool) -> None:
        if operator == "?" and name in self._parts:
            return
        if operator == "!":
            value = _unknown(f"shell {value}")
        elif not is_certain:
            value = _unknown(self.expand(value if operator == "+" else f"{self._written(name)} {value}"))
        elif operator in (":", "::"):
            value = self.expand(value)
        if operator == "+" and self.is_defined(name):
            self._parts[name].append(value)
        else:
            self._parts[name] = [value]
        self._expanded = {}

    def expand(self, text: str, automatic: Mapping[str, str] | None = None, within: tuple[str, ...] = ()) -> str:
        """`automatic` has the values of `@`, `^` and `<` in a recipe."""
        self._text.spend(len(text), self._subject)
        pieces, at = [], 0
        while (start := text.find("$", at)) >= 0:
            end = self._end_of_reference(text, start)
            inner = text[start + 2 : end - 1] if end - start > 2 else text[start + 1 : end]
            value = self._reference(inner, automatic or {}, within)
            self._text.spend(len(value), self._subject)
            pieces += [text[at:start], value]
            at = end
        return "".join([*pieces, text[at:]])

    def _reference(self, inner: str, automatic: Mapping[str, str], within: tuple[str, ...]) -> str:
        if inner in automatic:
            return automatic[inner]
        if inner in within:
            return _unknown(inner)
        within = (*within, inner)
        limits.VARIABLE_DEPTH.enforce(len(within), self._subject)
        function, _, argument = inner.partition(" ")
        if function in ("strip", "abspath", "realpath"):
            return self.expand(argument, automatic, within).strip()
        if inner in _ON_LINUX:
            return _ON_LINUX[inner]
        if function == "wildcard" and re.fullmatch(r"[\w./-]+\.mk", path := self.expand(argument, automatic, within)):
            return path if self._is_file(path) else ""
        if argument or ":" in inner:
            return _unknown(inner)
        name = self.expand(inner, automatic, within)
        if name not in self._expanded:
            self._expanded[name] = self.expand(self._written(name), None, within)
        return self._expanded[name]

    def _written(self, name: str) -> str:
        return " ".join(self._parts.get(name, ()))

    def _end_of_reference(self, text: str, start: int) -> int:
        self._references.spend(1, self._subject)
        if not text.startswith(("(", "{"), start + 1):
            return min(start + 2, len(text))
        depth = 1
        for bracket in _BRACKET.finditer(text, start + 2):
            if bracket[0] in "({":
                self._references.spend(1, self._subject)
                depth += 1
            elif (depth := depth - 1) == 0:
                return bracket.end()
        return len(text)


def _unknown(text: str) -> str:
    return UNKNOWN + re.sub(r"[^\w./-]+", "_", text[:1000])[:200]
