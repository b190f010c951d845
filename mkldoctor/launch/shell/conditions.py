"""`test`, `[` and `[[`, with a third answer for what cannot be told."""

from __future__ import annotations

import operator
import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from mkldoctor import limits
from mkldoctor.formats.unknown_text import is_known, without_unknowns
from mkldoctor.fs import FileSystem
from mkldoctor.launch.shell.state import State, Status

_COMPARISONS = {f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_BINARY = ("=", "==", "!=", *_COMPARISONS)


def negated(status: Status) -> Status:
    return None if status is None else not status


def any_of(statuses: Iterable[Status]) -> Status:
    seen = set(statuses)
    return True in seen or (None if None in seen else False)


def matches(text: str, pattern: str) -> Status:
    return pattern == "*" or (fnmatchcase(text, pattern) if is_known(text + pattern) else None)


class Condition:
    def __init__(self, fs: FileSystem, state: State, *, has_patterns: bool = False) -> None:
        self._fs = fs
        self._state = state
        self._has_patterns = has_patterns  # on the right of `==`, as in `[[`

    def holds(self, words: Sequence[str]) -> Status:
        if len(words) == 3 and words[1] in _BINARY:
            return self._compared(*words)
        if len(words) < 2:
            return _is_filled("".join(words))
        if words.count("(") + words.count("!") > limits.SHELL_DEPTH.most:
            return None
        if len(words) > 2 and len(options := _split(words, "-o", "||")) > 1:
            return any_of(map(self.holds, options))
        if len(words) > 2 and len(needs := _split(words, "-a", "&&")) > 1:
            return negated(any_of(negated(self.holds(need)) for need in needs))
        if words[0] == "!":
            return negated(self.holds(words[1:]))
        if (words[0], words[-1]) == ("(", ")"):
            return self.holds(words[1:-1])
        return self._unary(*words) if len(words) == 2 else None

    def _compared(self, left: str, how: str, right: str) -> Status:
        if not is_known(left + right):
            return None
        if how in _COMPARISONS:
            are_numbers = all(re.fullmatch(r"\s*-?\d{1,18}\s*", side) for side in (left, right))
            return bool(_COMPARISONS[how](int(left), int(right))) if are_numbers else None
        is_equal = matches(left, right) if self._has_patterns else left == right
        return negated(is_equal) if how == "!=" else is_equal

    def _unary(self, option: str, operand: str) -> Status:
        if option in ("-n", "-z"):
            return _is_filled(operand) if option == "-n" else negated(_is_filled(operand))
        fs, path = self._fs, posixpath.join(self._state.cwd, operand)
        if not is_known(path):
            return None
        if option == "-v":
            return operand in self._state.variables
        if option in ("-h", "-L"):
            return fs.link_target(path) is not None
        if option not in ("-e", "-r", "-w", "-f", "-d", "-x", "-s"):
            return None
        if not (operand and fs.exists(path)):
            return False
        status = fs.stat(path)
        answers = {"-e": True, "-r": True, "-f": fs.is_file(path), "-d": fs.is_dir(path), "-s": status.st_size > 0}
        return bool(status.st_mode & 0o111) if option == "-x" else answers.get(option)


def _is_filled(text: str) -> Status:
    return bool(without_unknowns(text)) or (None if text else False)


def _split(words: Sequence[str], *joints: str) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    depth = 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if word in joints and not depth:
            groups.append([])
        else:
            groups[-1].append(word)
    return groups
