"""What a C or C++ file includes and calls, as far as the macros of its compile line decide that."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from mkldoctor.formats.conditionals import Conditionals, Truth, all_of, negated

# A comment or a string that is never closed runs to its end, so that no text is searched twice.
_COMMENT_OR_TEXT = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|^([ \t]*#[ \t]*include[^\n/]*)|'\\?"'|"[^"\\\n]*(?:\\.[^"\\\n]*)*"?""", re.S | re.M
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w+)[ \t]*(.*)", re.M)
_GUARD = re.compile(r"\A\s*#\s*ifndef\s+(\w+)(?=\s*#\s*define\s+\1\b)")
_TERM = re.compile(r"(!?)\s*(?:defined\s*\(?\s*(\w+)\s*\)?|(\w+)(?:\s*==\s*(\d+))?)")


class PreprocessedSource(NamedTuple):
    includes: list[str]  # for certain
    code: str  # compiled for certain
    possible_code: str


def read_source(text: str, macros: Mapping[str, str]) -> PreprocessedSource:
    text = _COMMENT_OR_TEXT.sub(lambda match: match[1] or " ", text.replace("\\\n", ""))
    code, *rest = _DIRECTIVE.split(_GUARD.sub("#if 1", text))
    known = dict(macros)
    includes: list[str] = []
    pieces: dict[Truth, list[str]] = {True: [code], None: [], False: []}
    conditionals = Conditionals()
    for directive, argument, code in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        _follow(directive, argument.strip(), conditionals, known)
        active = conditionals.is_active
        if active and directive == "include":
            includes += re.findall(r'^[<"]([^>"]+)', argument)
        elif active is not False and directive == "undef":
            known.pop(argument.strip(), None)
        elif active and directive == "define" and (definition := re.match(r"(\w+)\s*(.*)", argument)):
            known[definition[1]] = definition[2].strip()
        pieces[active].append(code)
    return PreprocessedSource(includes, "".join(pieces[True]), "".join(pieces[None]))


def _follow(directive: str, argument: str, conditionals: Conditionals, macros: Mapping[str, str]) -> None:
    if directive in ("if", "ifdef", "ifndef"):
        test = {"if": "", "ifdef": "defined ", "ifndef": "!defined "}[directive]
        conditionals.open(_holds(test + argument, macros))
    elif directive in ("elif", "else"):
        conditionals.otherwise(directive == "else" or _holds(argument, macros))
    elif directive == "endif":
        conditionals.close()


def _holds(condition: str, macros: Mapping[str, str]) -> Truth:
    """None where it depends on a macro that some header may define."""
    if "(" in re.sub(r"defined\s*\(", "", condition):
        return None
    ways = [all_of([_term(term, macros) for term in way.split("&&")]) for way in condition.split("||")]
    return negated(all_of([negated(way) for way in ways]))


def _term(term: str, macros: Mapping[str, str]) -> Truth:
    if not (match := _TERM.fullmatch(" ".join(term.split()))):
        return None
    is_negated, tested, name, compared = match.groups()
    value = macros.get(name, name) or ""
    by_value = (value == compared if compared else value != "0") if value.isdigit() else None
    truth = (tested in macros or None) if tested else by_value
    return negated(truth) if is_negated else truth
