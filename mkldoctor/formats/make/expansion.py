"""Expand make's references to variables and functions. What needs a program to run becomes a placeholder."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from mkldoctor import limits
from mkldoctor.formats.conditionals import Truth
from mkldoctor.formats.make.syntax import arguments_of, end_of_reference
from mkldoctor.formats.make.text_functions import TEXT_FUNCTIONS, TextFunction
from mkldoctor.formats.make.variables import MakeVariable, Part
from mkldoctor.formats.unknown_text import is_known, optional, result_of, without_unknowns

Scope = Mapping[str, MakeVariable]
_FUNCTION = re.compile(r"([a-z-]{2,10})[ \t\n]+")
_AUTOMATIC = re.compile(r"[@%<?^+|*][DF]?")
_NEEDS_MAKE = ("file", "guile", "let", "intcmp")
_ANY_NUMBER = 1000  # of arguments


class WorkingFolder(Protocol):
    """What a Makefile can learn of the machine. Names may be relative to `path`."""

    path: str

    def exists(self, name: str) -> bool: ...
    def matching(self, pattern: str) -> list[str]: ...
    def real_path(self, name: str) -> str: ...
    def text(self, name: str) -> str | None: ...
    def output_of(self, command: str) -> str | None:
        """Of a shell command whose answer is known without running it."""


class _Control(NamedTuple):
    """A function that expands its own arguments, or only some of them."""

    arguments: int
    compute: Callable[[list[str]], str]


class Expander:
    """Raises InputError, about `subject`, past a limit."""

    def __init__(
        self, subject: str, folder: WorkingFolder, evaluate: Callable[[str], None], budgets: limits.Budgets
    ) -> None:
        self.variables: dict[str, MakeVariable] = {}
        self.is_certain = True  # False under a condition that cannot be evaluated
        self.errors: list[str] = []  # the texts of `$(error)`, which stops make
        self._subject, self._folder, self._evaluate = subject, folder, evaluate
        self._scopes: list[Scope] = [self.variables]  # the innermost last
        self._automatic: Mapping[str, str] = {}
        self._values: dict[str, str] = {}  # of variables that depend on no target, until something changes
        self._volatile_reads = 0
        self._open: list[str] = []  # the references that are being expanded
        self._references = budgets[limits.VARIABLE_REFERENCES]
        self._text = budgets[limits.EXPANDED_TEXT]
        self._controls = {
            "if": _Control(3, self._if),
            "or": _Control(_ANY_NUMBER, lambda arguments: self._first_that_is(True, arguments)),
            "and": _Control(_ANY_NUMBER, lambda arguments: self._first_that_is(False, arguments)),
            "foreach": _Control(3, self._foreach),
            "call": _Control(_ANY_NUMBER, self._call),
        }
        self._functions = TEXT_FUNCTIONS | self._functions_of_the_machine()

    def expand(self, text: str) -> str:
        self._text.spend(len(text), self._subject)
        pieces, at = [], 0
        while (start := text.find("$", at)) >= 0:
            end = end_of_reference(text, start)
            self._references.spend(text.count("$", start, end), self._subject)
            value = self._reference(text[start:end])
            self._text.spend(len(value), self._subject)
            pieces += [text[at:start], value]
            at = end
        return "".join([*pieces, text[at:]])

    def value(self, name: str) -> str:
        if _AUTOMATIC.fullmatch(name):
            self._volatile_reads += 1
            return self._automatic.get(name, "")
        if not is_known(name):
            return result_of(name)
        if name in self._values:
            return self._values[name]
        reads = self._volatile_reads
        value = self._joined(name)
        if reads == self._volatile_reads:
            self._values[name] = value
        return value

    def variable(self, name: str) -> MakeVariable | None:
        return next((scope[name] for scope in reversed(self._scopes) if name in scope), None)

    def changed(self, variable: MakeVariable | None = None) -> None:
        """To be called after an assignment."""
        self._values = {}
        self._volatile_reads += 1
        if variable and not self.is_certain:
            self._references.spend(len(variable.parts), self._subject)

    @contextmanager
    def within(self, scopes: Sequence[Scope], automatic: Mapping[str, str] | None = None) -> Iterator[None]:
        outer = self._scopes, self._automatic
        self._scopes, self._automatic = [*self._scopes, *scopes], self._automatic if automatic is None else automatic
        if scopes:
            self.changed()
        yield
        self._scopes, self._automatic = outer
        if scopes:
            self.changed()

    @contextmanager
    def provided(self, condition: Truth) -> Iterator[None]:
        outer = self.is_certain
        self.is_certain = outer and condition is True
        yield
        self.is_certain = outer

    def _joined(self, name: str) -> str:
        parts: list[Part] = []
        for variable in (scope[name] for scope in reversed(self._scopes) if name in scope):
            parts[:0] = variable.parts
            if not variable.extends_outer:
                break
        self._references.spend(len(parts), self._subject)
        return " ".join(self._of_part(part) for part in parts if part.text)

    def _of_part(self, part: Part) -> str:
        if part.is_certain:
            return part.text if part.is_expanded else self.expand(part.text)
        return optional(part.text) if part.is_expanded else self._perhaps(part.text)

    def _perhaps(self, text: str) -> str:
        with self.provided(None):
            return optional(self.expand(text))

    def _reference(self, reference: str) -> str:
        if reference in ("$", "$$"):
            return "$"
        inner = reference[2:-1] if len(reference) > 2 else reference[1]
        function = _FUNCTION.match(inner)
        if not function and "$" not in inner and reference in self._open and not inner.isdigit():
            return result_of(reference)  # it refers to itself
        self._open.append(reference)
        limits.VARIABLE_DEPTH.enforce(len(self._open), self._subject)
        brackets = "{}" if reference[1] == "{" else "()"
        value = self._result(function[1], inner[function.end() :], brackets) if function else None
        if value is None:
            value = self._substituted(self.expand(inner))
        self._open.pop()
        return value

    def _substituted(self, inner: str) -> str:
        """`NAME`, or `NAME:.c=.o`."""
        name, _, rule = inner.partition(":")
        old, equals, new = rule.partition("=")
        if not equals:
            return self.value(inner)
        patterns = [old, new] if "%" in old else [f"%{old}", f"%{new}"]
        return self._computed("patsubst", [*patterns, self.value(name)])

    def _result(self, name: str, text: str, brackets: str) -> str | None:
        """None if there is no such function."""
        if control := self._controls.get(name):
            return control.compute(arguments_of(text, control.arguments, brackets))
        if name in _NEEDS_MAKE:
            return result_of(f"$({name} {text})")
        if name not in self._functions:
            return None
        return self._computed(
            name, list(map(self.expand, arguments_of(text, self._functions[name].arguments, brackets)))
        )

    def _computed(self, name: str, arguments: list[str]) -> str:
        function = self._functions[name]
        if len(arguments) != function.arguments:
            return result_of(f"$({name} {','.join(arguments)})")
        if name in ("eval", "error", "info", "warning"):  # these give no text, whatever they are given
            return function.compute(*arguments)
        if function.is_by_word:
            self._text.spend(function.most_work(arguments), self._subject)
        return function.result(name, arguments)

    def _if(self, arguments: list[str]) -> str:
        condition, when_true, when_false = [*arguments, "", ""][:3]
        if (holds := _is_filled(self.expand(condition.strip()))) is None:
            return self._perhaps(f"{when_true} {when_false}")
        return self.expand(when_true if holds else when_false)

    def _first_that_is(self, wanted: bool, arguments: list[str]) -> str:
        """`or` stops at the first argument that has text, and `and` at the first that has none."""
        value = ""
        for at, argument in enumerate(arguments):
            value = self.expand(argument.strip())
            if (holds := _is_filled(value)) is None:
                return f"{optional(value) if wanted else ''}{self._perhaps(' '.join(arguments[at + 1 :]))}" or value
            if holds == wanted:
                break
        return value

    def _foreach(self, arguments: list[str]) -> str:
        name, words, body = [*arguments, "", ""][:3]
        name, results = self.expand(name).strip(), []
        for word in self.expand(words).split():
            self._references.spend(1, self._subject)
            with self.within([{name: MakeVariable.literal(word)}]):
                results.append(self.expand(body) if is_known(word) else self._perhaps(body))
        return " ".join(results)

    def _call(self, arguments: list[str]) -> str:
        name, *values = map(self.expand, arguments)
        name = name.strip()
        if name in self._functions:
            return self._computed(name, values)
        # The arguments of an outer call must not show through.
        hidden = {key: MakeVariable.literal("") for scope in self._scopes[1:] for key in scope if key.isdigit()}
        given = {str(number): MakeVariable.literal(value) for number, value in enumerate([name, *values])}
        outer, self._open = self._open, [""] * len(self._open)  # a function may call itself
        with self.within([hidden | given]):
            value = self.value(name)
        self._open = outer
        return value

    def _functions_of_the_machine(self) -> dict[str, TextFunction]:
        folder = self._folder

        def each(paths_of: Callable[[str], list[str]]) -> TextFunction:
            return TextFunction(1, lambda text: " ".join(p for word in text.split() for p in paths_of(word)), True)

        return {
            "wildcard": each(folder.matching),
            "abspath": each(lambda word: [posixpath.normpath(posixpath.join(folder.path, word))]),
            "realpath": each(lambda word: [folder.real_path(word)] if folder.exists(word) else []),
            "shell": TextFunction(1, lambda line: folder.output_of(line.strip()) or result_of(f"$(shell {line})")),
            "value": self._about_a_variable("", lambda found: " ".join(part.text for part in found.parts)),
            "origin": self._about_a_variable("undefined", lambda found: found.origin),
            "flavor": self._about_a_variable("undefined", lambda found: "simple" if found.is_simple else "recursive"),
            "eval": TextFunction(1, self._eval),
            "error": TextFunction(1, self._error),
            "info": TextFunction(1, lambda text: ""),
            "warning": TextFunction(1, lambda text: ""),
        }

    def _about_a_variable(self, if_absent: str, describe: Callable[[MakeVariable], str]) -> TextFunction:
        def compute(name: str) -> str:
            if not (variable := self.variable(name)):
                return if_absent
            return describe(variable) if variable.is_certain else result_of(f"$({name})")

        return TextFunction(1, compute)

    def _eval(self, text: str) -> str:
        self._evaluate(text)
        return ""

    def _error(self, text: str) -> str:
        if self.is_certain:
            self.errors.append(text)
        return ""


def _is_filled(text: str) -> Truth:
    if is_known(text):
        return bool(text)
    return True if without_unknowns(text).strip() else None
