"""A Makefile's variables and recipes, worked out without running anything."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

UNKNOWN = "\0"  # starts a word that only make could work out; the rest of the word says what it was
_ASSIGNMENT = re.compile(r"((?:(?:export|override)\s+)*([\w.-]+)\s*(\+|\?|!|:{1,2})?=)\s*(.*)", re.S)
_CONDITIONAL = re.compile(r"(else\b\s*)?(?:(ifn?eq|ifn?def)\b\s*(.*))?|endif")
# Every build with MKL gets these answers, and much of MXNet's config.mk hangs on them.
_ON_LINUX = {"shell uname": "Linux", "shell uname -s": "Linux", "shell uname -m": "x86_64", "shell uname -p": "x86_64"}
_DEEPEST = 20
_LONGEST_VALUE = 1 << 18


class Assignment(NamedTuple):
    file: str
    lines: tuple[int, int]
    name: str
    head: str  # `export NAME +=`
    value: str  # as written


class Recipe(NamedTuple):
    target: str
    prerequisites: str
    command: str


class Makefile:
    def __init__(self, variables: Mapping[str, str], read: Callable[[str], str]) -> None:
        self.assignments: list[Assignment] = []  # those in force
        self.recipes: list[Recipe] = []
        self.files: list[str] = []
        self._values = {"CC": "cc", "CXX": "g++", "FC": "f77", **variables}
        self._read = read

    def value(self, name: str) -> str:
        return self.expand(f"$({name})").strip()

    def include(self, file: str, text: str | None = None) -> None:
        if file in self.files:
            return
        self.files.append(file)
        nest: list[list[bool | None]] = []  # for each open conditional, its branches so far; None if unknown
        target = prerequisites = ""
        text = (self._read(file) if text is None else text).replace("\r\n", "\n")
        text = re.sub(r"(?ms)^define\b.*?^endef\b", lambda block: "\n" * block[0].count("\n"), text)
        last = 0
        for whole in re.split(r"(?<!\\)\n", text):
            first, last = last + 1, last + 1 + whole.count("\n")
            line = re.sub(r"(?<!\\)#.*", "", re.sub(r"\s*\\\n\s*", " ", whole)).strip()
            if not line or self._branch(line, nest):
                continue
            if any(branches[-1] is False or True in branches[:-1] for branches in nest):
                continue
            if assigned := _ASSIGNMENT.fullmatch(line):
                head, name, operator, value = assigned.groups()
                self.assignments.append(Assignment(file, (first, last), name, head, value))
                self._assign(name, operator, value, is_certain=not any(None in branches for branches in nest))
            elif whole.startswith("\t"):
                self.recipes.append(Recipe(target, prerequisites, line))
            elif included := re.match(r"[-s]?include\s+(.*)", line):
                for path in self.expand(included[1]).split():
                    self.include(path)
            elif rule := re.match(r"((?:[^:$]|\$\([^)]*\))+)::?([^;]*);?(.*)", line):
                target, prerequisites = rule[1], rule[2]
                self.recipes.append(Recipe(target, prerequisites, rule[3].strip()))

    def expand(self, text: str, within: tuple[str, ...] = ()) -> str:
        result, at = "", 0
        while (start := text.find("$", at)) >= 0 and len(result) < _LONGEST_VALUE:
            end = _end_of_reference(text, start)
            inner = text[start + 2 : end - 1] if end - start > 2 else text[start + 1 : end]
            result += text[at:start] + self._reference(inner, within)
            at = end
        return result + text[at:]

    def _reference(self, inner: str, within: tuple[str, ...]) -> str:
        if inner in within or len(within) > _DEEPEST:
            return _unknown(inner)
        function, _, argument = inner.partition(" ")
        if function in ("strip", "abspath", "realpath"):
            return self.expand(argument, (*within, inner)).strip()
        if inner in _ON_LINUX:
            return _ON_LINUX[inner]
        if function == "wildcard" and re.fullmatch(r"[\w./-]+\.mk", path := self.expand(argument, (*within, inner))):
            return path if self._read(path) else ""
        if argument or ":" in inner:
            return _unknown(inner)
        return self.expand(self._values.get(self.expand(inner, (*within, inner)), ""), (*within, inner))

    def _assign(self, name: str, operator: str | None, value: str, is_certain: bool) -> None:
        old = self._values.get(name)
        if operator == "?" and old is not None:
            return
        if operator == "!":
            value = _unknown(f"shell {value}")
        elif not is_certain:
            value = _unknown(self.expand(value if operator == "+" else f"{old or ''} {value}"))
        elif operator in (":", "::"):
            value = self.expand(value)
        self._values[name] = f"{old} {value}" if operator == "+" and old else value

    def _branch(self, line: str, nest: list[list[bool | None]]) -> bool:
        """Follow the line if it is a conditional."""
        if not (match := _CONDITIONAL.fullmatch(line)):
            return False
        if line == "endif":
            del nest[-1:]
        elif not match[1]:
            nest.append([self._holds(match[2], match[3])])
        elif nest:
            nest[-1].append(self._holds(match[2], match[3]) if match[2] else True)
        return True

    def _holds(self, test: str, argument: str) -> bool | None:
        if test.endswith("def"):
            return bool(self._values.get(argument)) == (test == "ifdef")
        expanded = self.expand(argument)
        sides = re.fullmatch(r"""\((.*?),(.*)\)|["'](.*)["']\s+["'](.*)["']""", expanded)
        if not sides or UNKNOWN in expanded:
            return None
        left, right = (side.strip() for side in sides.groups() if side is not None)
        return (left == right) == (test == "ifeq")


def _unknown(text: str) -> str:
    return UNKNOWN + re.sub(r"[^\w./-]+", "_", text)[:200]


def _end_of_reference(text: str, start: int) -> int:
    depth = 0
    for at in range(start + 1, len(text)):
        depth += (text[at] in "({") - (text[at] in ")}")
        if depth <= 0:
            return at + 1
    return len(text)
