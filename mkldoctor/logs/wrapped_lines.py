"""Decide which lines of a paste were one line, from the messages that they hold apart and together."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

from mkldoctor.formats.wrapping import ends_open

Matches = dict[tuple[str, int], re.Match[str]]  # by pattern and start
_REACH = 600  # characters on each side of a break
_PARTS_AHEAD = 8
_CAPITALISED = re.compile(r"[A-Z][a-z]*\b[^_/.]")


def rejoined(parts: Sequence[str], matches_in: Callable[[str], Matches]) -> Iterator[str]:
    line = parts[0]
    for at in range(1, len(parts)):
        if _continues(line[-_REACH:], parts[at : at + _PARTS_AHEAD], matches_in):
            line += " " + parts[at]
        else:
            yield line
            line = parts[at]
    yield line


def _continues(left: str, rest: Sequence[str], matches_in: Callable[[str], Matches]) -> bool:
    """Yes if a message shows only in the two together. No if each has its own, or if joining them loses one."""
    right, seam = " ".join(rest)[:_REACH], len(left) + 1
    together = matches_in(f"{left} {right}")
    alone = matches_in(left)
    on_left = set(alone)
    on_right = {(regex, seam + start) for regex, start in matches_in(right) if start < len(rest[0])}
    across = {regex for (regex, start), match in together.items() if start < seam < match.end()}
    if across - {regex for regex, _ in on_left | on_right}:
        return True
    if on_left and on_right and not any(regex in across for regex, _ in on_right):
        return False
    if any(key not in together and key[0] not in across for key in on_left | on_right):
        return False
    if ends_open(left) or left.count("(") > left.count(")"):
        return True
    if any(_fields(together[key]) > _fields(alone[key]) for key in on_left & together.keys()):
        return True
    # A pattern that takes the rest of its line, for a C++ signature, would take the next line whatever it said.
    takes_any_words = any(match.end() > seam + 2 for match in matches_in(f"{left} x y").values())
    return not (takes_any_words or left.endswith(".") or _CAPITALISED.match(right))


def _fields(match: re.Match[str]) -> int:
    return sum(map(bool, match.groups()))
