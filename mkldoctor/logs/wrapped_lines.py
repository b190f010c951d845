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
    return not (left.endswith(".") or _CAPITALISED.match(right) or _ends_in_a_name(left, matches_in))


def _ends_in_a_name(line: str, matches_in: Callable[[str], Matches]) -> bool:
    """One whose pattern allows for a C++ signature, and so would take in the next line whatever it said."""
    name = line.rpartition(" ")[2]
    return any(f"{name} x y" in match.groups() for match in matches_in(f"{line} x y").values())


def _fields(match: re.Match[str]) -> int:
    return sum(map(bool, match.groups()))
