"""How an assignment changes a variable."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mkldoctor.formats.conditionals import Truth
from mkldoctor.formats.make.syntax import Assignment
from mkldoctor.formats.unknown_text import result_of

Origin = Literal["default", "environment", "file", "override", "automatic"]


class Part(NamedTuple):
    """What one assignment added."""

    text: str
    is_expanded: bool = False
    is_certain: bool = True


@dataclass
class MakeVariable:
    """Its parts are joined late, so that `+=` does not copy what is there."""

    origin: Origin
    parts: list[Part] = field(default_factory=list)
    is_simple: bool = False  # set with `:=`
    extends_outer: bool = False  # a target's `+=`, which adds to the value that the target inherits
    is_private: bool = False
    surely_exists: bool = True

    @classmethod
    def literal(cls, text: str, origin: Origin = "automatic") -> MakeVariable:
        return cls(origin, [Part(text, is_expanded=True)], is_simple=True)

    @property
    def has_text(self) -> Truth:
        """What `ifdef` asks."""
        filled = [part for part in self.parts if part.text]
        return True if any(part.is_certain for part in filled) else (None if filled else False)

    @property
    def is_certain(self) -> bool:
        return all(part.is_certain for part in self.parts)

    def put_in_doubt(self) -> None:
        self.parts = [part._replace(is_certain=False) for part in self.parts]


def assigned(
    old: MakeVariable | None, assignment: Assignment, expand: Callable[[str], str], *, is_certain: bool
) -> MakeVariable | None:
    """The variable after the assignment, or None if that has no effect."""
    origin: Origin = "override" if "override" in assignment.modifiers else "file"
    operator = assignment.operator
    if old and operator == "?":
        if old.surely_exists:
            return None
        is_certain = False
    if old and old.origin == "override" and origin != "override":
        if old.is_certain:
            return None
        origin, is_certain = "override", False
    is_simple = old.is_simple if old and operator == "+" else operator.startswith(":")
    part = _part(assignment, expand if is_simple else None, is_certain)
    if not old or (is_certain and operator != "+"):
        is_private = "private" in assignment.modifiers
        return MakeVariable(origin, [part], is_simple, is_private=is_private, surely_exists=is_certain)
    if operator not in ("+", "?"):
        old.put_in_doubt()
    old.parts.append(part)
    old.origin = origin if part.text or operator != "+" else old.origin
    old.surely_exists |= is_certain
    return old


def _part(assignment: Assignment, expand: Callable[[str], str] | None, is_certain: bool) -> Part:
    if assignment.operator == "!":
        return Part(result_of(f"$(shell {assignment.value})"), True, is_certain)
    return Part(expand(assignment.value), True, is_certain) if expand else Part(assignment.value, False, is_certain)
