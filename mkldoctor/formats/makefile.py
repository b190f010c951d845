"""A Makefile's assignments and recipes, worked out without running anything."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.formats.conditionals import Conditionals, Truth
from mkldoctor.formats.make_variables import UNKNOWN, MakeVariables

_ASSIGNMENT = re.compile(r"((?:(?:export|override)\s+){0,2}([\w.-]+)\s*(\+|\?|!|:{1,2})?=)\s*(.*)", re.S)
_CONDITIONAL = re.compile(r"(else\b\s*)?(?:(ifn?eq|ifn?def)\b\s*(.*))?|endif")
_COMPARISON = re.compile(r"""\(([^,]*),(.*)\)|("[^"]*"|'[^']*')\s+("[^"]*"|'[^']*')""")
_RULE = re.compile(r"(?!:)([^:$]*(?:\$\([^)]*\)[^:$]*)*)::?([^;]*);?(.*)")
_INCLUDE = re.compile(r"([-s]?)include\s+(.*)")


class Assignment(NamedTuple):
    file: str
    lines: tuple[int, int]
    name: str
    head: str  # `export NAME +=`
    value: str  # as written


class MakeRule(NamedTuple):
    target: str
    prerequisites: str
    commands: list[str]


class Makefile:
    """`read` gives a file's text, or None if there is no such file. Raises InputError past a limit."""

    def __init__(self, variables: MakeVariables, read: Callable[[str], str | None]) -> None:
        self.assignments: list[Assignment] = []  # those in force
        self.rules: list[MakeRule] = []
        self.texts: dict[str, str] = {}  # by file
        self.absent: list[str] = []  # files that an `include` insists on
        self.expand = variables.expand
        self._variables, self._read = variables, read
        self._text, self._lines = limits.Budget(limits.MAKEFILE_TEXT), limits.Budget(limits.MAKEFILE_LINES)

    def value(self, name: str) -> str:
        return self.expand(f"$({name})").strip()

    def include(self, file: str, text: str | None = None, *, is_optional: bool = False, depth: int = 1) -> None:
        if file in self.texts:
            return
        self._lines.spend(1, file)
        text = self._read(file) if text is None else text
        self.texts[file] = text or ""
        if text is not None:
            limits.INCLUDE_DEPTH.enforce(depth, file)
            self._text.spend(len(text), file)
            self._lines.spend(text.count("\n"), file)
            self._parse(file, text, depth)
        elif not is_optional:
            self.absent.append(file)

    def _parse(self, file: str, text: str, depth: int) -> None:
        conditionals = Conditionals()
        commands: list[str] = []
        for numbers, whole in _logical_lines(text):
            line = re.sub(r"(?<!\\)#.*", "", whole).strip()
            if not line or self._branch(line, conditionals) or conditionals.is_active is False:
                continue
            if assigned := _ASSIGNMENT.fullmatch(line):
                head, name, operator, value = assigned.groups()
                self.assignments.append(Assignment(file, numbers, name, head, value))
                self._variables.assign(name, operator, value, is_certain=bool(conditionals.is_active))
            elif whole.startswith("\t"):
                if not commands:  # its rule was not understood
                    self.rules.append(MakeRule("", "", commands))
                commands.append(line)
            elif included := _INCLUDE.match(line):
                is_optional = bool(included[1]) or not conditionals.is_active
                for path in self.expand(included[2]).split():
                    self.include(path, is_optional=is_optional, depth=depth + 1)
            elif rule := _RULE.match(line):
                commands = [rule[3].strip()]
                self.rules.append(MakeRule(rule[1], rule[2], commands))

    def _branch(self, line: str, conditionals: Conditionals) -> bool:
        """Follow the line if it is a conditional."""
        if not (match := _CONDITIONAL.fullmatch(line)):
            return False
        if line == "endif":
            conditionals.close()
        elif match[1]:
            conditionals.otherwise(self._holds(match[2], match[3]) if match[2] else True)
        else:
            conditionals.open(self._holds(match[2], match[3]))
        return True

    def _holds(self, test: str, argument: str) -> Truth:
        if test.endswith("def"):
            return self._variables.is_defined(argument) == (test == "ifdef")
        expanded = self.expand(argument)
        sides = _COMPARISON.fullmatch(expanded)
        if not sides or UNKNOWN in expanded:
            return None
        left, right = (sides[3][1:-1], sides[4][1:-1]) if sides[3] else (sides[1], sides[2])
        return (left.strip() == right.strip()) == (test == "ifeq")


def _logical_lines(text: str) -> Iterator[tuple[tuple[int, int], str]]:
    """Each with its first and last number. Continuations are joined, and `define` blocks left out."""
    last, is_in_define = 0, False
    for whole in re.split(r"(?<!\\)\n", text):
        parts = whole.split("\\\n")
        first, last = last + 1, last + len(parts)
        if is_in_define:
            is_in_define = not re.match(r"\s*endef\b", whole)
        elif re.match(r"define\s+[^\s=:+?]", whole):
            is_in_define = True
        else:
            indent = "\t" if whole.startswith("\t") else ""
            yield (first, last), indent + " ".join(filter(None, map(str.strip, parts)))
