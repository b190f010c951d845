"""The tree that a shell script is parsed into. Offsets count characters from the start of the script."""

from __future__ import annotations

from typing import NamedTuple


class Text(NamedTuple):
    text: str
    is_quoted: bool


class ShellParameter(NamedTuple):
    """`$name`, or `${name[subscript] operator operand}`."""

    name: str
    is_quoted: bool
    subscript: str = ""
    operator: str = ""
    operand: tuple[Part, ...] = ()


class Substitution(NamedTuple):
    """`$(body)`. Arithmetic, and whatever else is not evaluated, has no body."""

    written: str
    is_quoted: bool
    body: Block | None = None


class Word(NamedTuple):
    parts: tuple[Part, ...]
    start: int
    end: int


class ShellAssignment(NamedTuple):
    name: str
    value: Word | list[Word]  # a list for an array
    appends: bool
    start: int
    end: int


class Simple(NamedTuple):
    """After `export` and its kin, the arguments that assign are among `assignments`."""

    assignments: list[ShellAssignment]
    words: list[Word]
    start: int
    end: int


class Conditional(NamedTuple):
    """`[[ words ]]`"""

    words: list[Word]


class Pipeline(NamedTuple):
    commands: list[Command]
    is_negated: bool


class AndOr(NamedTuple):
    left: Command
    operator: str
    right: Command


class Block(NamedTuple):
    commands: list[Command]
    is_subshell: bool = False


class If(NamedTuple):
    condition: Block
    then: Block
    otherwise: Command


class For(NamedTuple):
    name: str
    words: list[Word] | None  # None for the arguments
    body: Block


class While(NamedTuple):
    condition: Command
    body: Block


class CaseClause(NamedTuple):
    word: Word
    branches: list[tuple[list[Word], Block]]


class ShellFunction(NamedTuple):
    name: str
    body: Command


class Arithmetic(NamedTuple):
    """`(( written ))`"""

    written: str


Part = Text | ShellParameter | Substitution
Command = Simple | Conditional | Pipeline | AndOr | Block | If | For | While | CaseClause | ShellFunction | Arithmetic

DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
