"""What a Fortran file calls, and how wide the integers are that it passes.

Scopes are not told apart, so a name that the file declares in two ways has no known kind.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

IntegerKind = Literal["default", "32", "64"]

INCLUDE = re.compile(r"""(?im)^[ \t]*include[ \t]*['"]([^'"\n]+)['"]""")
PARALLEL_REGION = re.compile(r"(?im)^(?:[ \t]*!|[c*])\$omp[ \t]+parallel\b")

_SUFFIX = re.compile(r"\.[fF](or|77|90|95|03|08)?$")
_FIXED_FORM_SUFFIX = re.compile(r"\.[fF](or|77)?$")
_TEXT_OR_COMMENT = re.compile(r"""'[^'\n]*'|"[^"\n]*"|(![^\n]*)""")
_FIXED_FORM_COMMENT = re.compile(r"^[cC*].*", re.M)
_FIXED_FORM_CONTINUATION = re.compile(r"\n(?: {5}[^\s0]|\t[1-9])")
_FREE_FORM_CONTINUATION = re.compile(r"&[ \t]*\n[ \t]*&?")
_DECLARATION = re.compile(
    r"(integer|real|complex|logical|character|double ?precision|double ?complex|type(?= ?\())"
    r" ?(\* ?\d+|\([^()]*(?:\([^()]*\)[^()]*)?\))?(?:[^=]*?::|(?<=\))| )(.*)"
)
_PROCEDURE = re.compile(r"\b(?:subroutine|function) (\w+)")
_REFERENCE = re.compile(r"(?<![\w%])([a-z]\w*) ?\(")
_VARIABLE = re.compile(r"([a-z]\w*) ?(\([^()]*\))?")
_LITERAL = re.compile(r"[-+]?\d+(?:_(\w+))?")
_FOREIGN_NAMES = re.compile(r"#|include ?'|use\b(?!.*\b(only ?:|iso_\w+|omp_lib|mpi(_f08)?)\W*)")
_KINDS: dict[str, IntegerKind] = {
    "": "default",
    **dict.fromkeys(("4", "int32", "c_int", "c_int32_t"), "32"),
    **dict.fromkeys(("8", "int64", "c_int64_t", "c_long_long"), "64"),
}
_MAX_CALL = 2000  # characters


class FortranCall(NamedTuple):
    name: str
    is_function: bool  # otherwise a `call` statement
    integers: frozenset[IntegerKind]  # the kinds of those arguments that are known to be integers


class FortranSource(NamedTuple):
    calls: list[FortranCall]  # of procedures that the file does not define; array elements look the same
    is_self_contained: bool  # no macro, included file or module could give its names another meaning


def is_fortran(path: str) -> bool:
    return bool(_SUFFIX.search(path))


def read_fortran(path: str, text: str) -> FortranSource:
    statements = _statements(text, is_fixed_form=bool(_FIXED_FORM_SUFFIX.search(path)))
    kinds, own = _declared_kinds(statements), _own_procedures(statements)
    calls = []
    for statement in statements:
        if _DECLARATION.match(statement) or _PROCEDURE.search(statement):
            continue
        for found in _REFERENCE.finditer(statement):
            if found[1] not in own:
                arguments = _items(statement[found.end() : found.end() + _MAX_CALL])
                integers = frozenset(filter(None, (_kind_of(argument, kinds) for argument in arguments)))
                calls.append(FortranCall(found[1], not statement.endswith("call ", 0, found.start()), integers))
    return FortranSource(calls, not any(map(_FOREIGN_NAMES.match, statements)))


def _statements(text: str, *, is_fixed_form: bool) -> list[str]:
    """In small letters, with single spaces, and with no comments or text."""
    if is_fixed_form:
        text = _FIXED_FORM_COMMENT.sub("", text)
    text = _TEXT_OR_COMMENT.sub(lambda found: "" if found[1] else "''", text.lower())
    text = "\n".join(line for line in text.splitlines() if line.strip())
    if is_fixed_form:
        text = _FIXED_FORM_CONTINUATION.sub("", text)
    text = _FREE_FORM_CONTINUATION.sub("", text)
    return [" ".join(statement.split()) for statement in re.split(r"[\n;]", text)]


def _declared_kinds(statements: list[str]) -> dict[str, IntegerKind | None]:
    """None for a name that is no integer, or whose kind is not plain."""
    kinds: dict[str, IntegerKind | None] = {}
    for declaration in filter(None, map(_DECLARATION.match, statements)):
        spelled = re.sub(r"[*() ]|kind ?=", "", declaration[2] or "")
        kind = _KINDS.get(spelled) if declaration[1] == "integer" else None
        for entity in filter(None, map(_VARIABLE.match, _items(declaration[3]))):
            name = entity[1]
            is_plain = not entity.string.startswith("*", entity.end()) and kinds.get(name, kind) == kind
            kinds[name] = kind if is_plain else None
    return kinds


def _own_procedures(statements: list[str]) -> set[str]:
    """Those that it defines, takes from a module, or gives a generic interface. A plain interface only describes."""
    own: set[str] = set()
    is_described = False
    for statement in statements:
        if interface := re.fullmatch(r"(?:abstract )?interface ?(\w*)", statement):
            own.add(interface[1])
            is_described = True
        elif re.match(r"end ?interface", statement):
            is_described = False
        elif re.match(r"use\b", statement):
            own.update(re.findall(r"\w+", statement))
        elif (procedure := _PROCEDURE.search(statement)) and (not is_described or "bind" in statement):
            own.add(procedure[1])
    return own


def _items(text: str) -> Iterator[str]:
    """The parts of a list between its commas, up to the bracket that closes it."""
    depth, start = 0, 0
    for mark in re.finditer(r"[][(),]", f"{text})"):
        if mark[0] in "([":
            depth += 1
        elif depth and mark[0] != ",":
            depth -= 1
        elif not depth:
            yield text[start : mark.start()].strip()
            start = mark.end()
            if mark[0] != ",":
                return


def _kind_of(argument: str, kinds: dict[str, IntegerKind | None]) -> IntegerKind | None:
    if literal := _LITERAL.fullmatch(argument):
        return _KINDS.get(literal[1] or "")
    variable = _VARIABLE.fullmatch(argument)
    return kinds.get(variable[1]) if variable else None
