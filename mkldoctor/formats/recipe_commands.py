"""The simple commands of one line of a recipe, with the words that the shell would give them."""

from __future__ import annotations

import posixpath
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.formats.unknown_text import is_known, result_of

_SUBSTITUTION = r"`[^`]*`?|\$\((?:[^()]|\([^()]*\))*\)?|\$\{[^}]*\}?|\$\w+|\$[@*#?$!]"
_PIECE = re.compile(
    rf"""(?P<blank>[ \t\r]+)|(?P<end>&&|\|\||[;&|()\n])|(?P<redirect>\d?(?:>>|[<>])&?)|\\\n|\\(?P<escaped>.)"""
    rf"""|'(?P<single>[^']*)'?|"(?P<double>(?:[^"\\]|\\.)*)"?|(?P<substitution>{_SUBSTITUTION})"""
    r"""|(?P<plain>[^ \t\r\n;&|()<>\\'"`$]+|.)""",
    re.S,
)
_IN_DOUBLE_QUOTES = re.compile(rf"""\\\n|\\(["\\$`])|({_SUBSTITUTION})""")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.S)
_OPENS_A_CHOICE = ("if", "for", "while", "until", "case")
_BEFORE_A_COMMAND = (*_OPENS_A_CHOICE, "then", "else", "elif", "do", "!", "{", "time", "exec", "env", "export")


class SimpleCommand(NamedTuple):
    argv: list[str]  # a word may hold a placeholder for unknown text
    cwd: str
    is_certain: bool  # False inside a loop or a branch
    variables: Mapping[str, str]


def commands_in(
    text: str, cwd: str, variables: Mapping[str, str], matching: Callable[[str, str], list[str]]
) -> Iterator[SimpleCommand]:
    """`matching` takes a folder and a pattern, and gives the names that the shell would."""
    words = _Words(dict(variables))
    outer_folders: list[str] = []
    is_certain = True
    for argv, operator in words.commands(text):
        start = next((at for at, word in enumerate(argv) if not _is_before_a_command(word)), len(argv))
        is_certain = is_certain and not any(word in _OPENS_A_CHOICE for word in argv[:start])
        if argv[:1] == ["for"] and len(argv) > 1:
            words.variables[argv[1]] = result_of(f"${argv[1]}")
        elif start == len(argv):
            assigned = filter(None, map(_ASSIGNMENT.fullmatch, argv))
            words.variables |= {found[1]: found[2] if is_certain else result_of(f"${found[1]}") for found in assigned}
        elif argv[start] == "cd":
            cwd = posixpath.normpath(posixpath.join(cwd, argv[-1]))
        else:
            expanded = (matching(cwd, word) if word in words.patterns else [word] for word in argv[start:])
            own = {found[1]: found[2] for found in map(_ASSIGNMENT.fullmatch, argv[:start]) if found}
            environment = ChainMap(own, words.variables)
            yield SimpleCommand([name for names in expanded for name in names], cwd, is_certain, environment)
        if operator == "(":
            outer_folders.append(cwd)
        elif operator == ")" and outer_folders:
            cwd = outer_folders.pop()
        is_certain = is_certain and operator != "||"


def _is_before_a_command(word: str) -> bool:
    return word in _BEFORE_A_COMMAND or bool(_ASSIGNMENT.match(word))


class _Words:
    def __init__(self, variables: dict[str, str]) -> None:
        self.variables = variables
        self.patterns: set[str] = set()  # the words with a wildcard that was not quoted
        self._argv: list[str] = []
        self._pieces: list[str] = []
        self._is_pattern = self._is_redirected = False
        self._text = limits.Budget(limits.EXPANDED_TEXT)

    def commands(self, text: str) -> Iterator[tuple[list[str], str]]:
        """Each with the operator that ends it. A command may set variables for the next."""
        for piece in _PIECE.finditer(f"{text}\n"):
            kind = piece.lastgroup
            if kind == "plain" and not self._pieces and piece[0].startswith("#"):
                break
            if kind in ("blank", "end", "redirect"):
                self._end_word()
                self._is_redirected |= kind == "redirect"
            elif kind:
                self._add(kind, piece[kind])
            if kind == "end":
                argv, self._argv = self._argv, []
                yield argv, piece[0]
        self._end_word()
        yield self._argv, ""

    def _add(self, kind: str, text: str) -> None:
        if kind == "double":
            text = _IN_DOUBLE_QUOTES.sub(lambda found: self._value(found[2]) if found[2] else found[1] or "", text)
        if kind != "substitution":
            self._pieces.append(text)
            self._is_pattern |= kind == "plain" and any(sign in text for sign in "*?[")
        elif self._pieces and not self._argv and _ASSIGNMENT.match(self._pieces[0]):
            self._pieces.append(self._value(text))
        else:
            for at, part in enumerate(re.split(r"[ \t\n]+", self._value(text))):
                if at:
                    self._end_word()
                self._pieces += filter(None, [part])

    def _value(self, substitution: str) -> str:
        variable = _VARIABLE.fullmatch(substitution)
        value = self.variables.get(variable[1] or variable[2], "") if variable else result_of(substitution)
        self._text.spend(len(value), "a recipe")
        return value

    def _end_word(self) -> None:
        if not self._pieces:
            return
        word = "".join(self._pieces)
        if not self._is_redirected:
            self._argv.append(word)
        if self._is_pattern and is_known(word):
            self.patterns.add(word)
        self._pieces, self._is_pattern, self._is_redirected = [], False, False
