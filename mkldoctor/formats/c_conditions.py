"""The value of a preprocessor's `#if`, where some macros may be unknown."""

from __future__ import annotations

import operator
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkldoctor.formats.conditionals import Truth, all_of, negated

Value = int | None  # None where it cannot be told
_TOKEN = re.compile(r"\w+|&&|\|\||<<|>>|[<>=!]=|\S")
_NUMBER = re.compile(r"(?i)(0x[\da-f]{1,16}|0b[01]{1,64}|0[0-7]{0,22}|[1-9]\d{0,19})(?:ll?)?(u?)(?:ll?)?")
_UNKNOWN = "@"
_MAX_TOKENS, _MAX_DEPTH = 2000, 40


class Macro(NamedTuple):
    is_defined: Truth
    body: str | None = None  # None if it is not known
    takes_arguments: bool = False


class _NotEvaluableError(Exception):
    pass


def _quotient(left: int, right: int) -> Value:
    return int(abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)) if right else None


def _remainder(left: int, right: int) -> Value:
    quotient = _quotient(left, right)
    return None if quotient is None else left - quotient * right


_LEVELS: tuple[dict[str, Callable[[int, int], Value]], ...] = (  # the loosest first
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {
        "<<": lambda left, right: left << right if 0 <= right < 64 else None,
        ">>": lambda left, right: left >> right if 0 <= right < 64 else None,
    },
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _quotient, "%": _remainder},
)
_BINARY = {sign: (level, compute) for level, signs in enumerate(_LEVELS) for sign, compute in signs.items()}
_UNARY: dict[str, Callable[[int], int]] = {"!": operator.not_, "~": operator.inv, "-": operator.neg, "+": operator.pos}


def holds(condition: str, macro_of: Callable[[str], Macro]) -> Truth:
    tokens: deque[str] = deque()
    try:
        for token in _expanded(condition, macro_of, ()):
            tokens.append(token)
            if len(tokens) > _MAX_TOKENS:
                return None
        value = _Parser(deque(filter(None, tokens))).whole()
    except (_NotEvaluableError, IndexError):
        return None
    return _truth(value)


def _expanded(text: str, macro_of: Callable[[str], Macro], within: tuple[str, ...]) -> Iterator[str]:
    """Numbers and operators. Each expansion also gives an empty token, so that even empty macros are counted."""
    if len(within) > _MAX_DEPTH:
        raise _NotEvaluableError
    yield ""
    tokens = deque(_TOKEN.findall(text))
    while tokens:
        token = tokens.popleft()
        if not token.isidentifier():
            yield token
        elif token == "defined":
            name = "".join(_bracketed(tokens)) if tokens[0] == "(" else tokens.popleft()
            yield {True: "1", False: "0", None: _UNKNOWN}[macro_of(name).is_defined]
        elif (macro := macro_of(token)).is_defined is False or token in within:
            yield "0"
        elif macro.is_defined and macro.body is not None and not macro.takes_arguments:
            yield from _expanded(macro.body, macro_of, (*within, token))
        else:
            if tokens and tokens[0] == "(":
                _bracketed(tokens)
            yield _UNKNOWN


def _bracketed(tokens: deque[str]) -> list[str]:
    """Take a bracket and what is in it."""
    taken, depth = [tokens.popleft()], 1
    while depth:
        taken.append(tokens.popleft())
        depth += (taken[-1] == "(") - (taken[-1] == ")")
    return taken[1:-1]


class _Parser:
    def __init__(self, tokens: deque[str]) -> None:
        self._tokens = tokens
        self._depth = 0
        self._has_unsigned = any(number[2] for number in map(_NUMBER.fullmatch, tokens) if number)

    def whole(self) -> Value:
        value = self._choice()
        if self._tokens:
            raise _NotEvaluableError
        return value

    def _choice(self) -> Value:
        condition = self._binary(0)
        if not self._takes("?"):
            return condition
        when_true = self._nested(self._choice, closed_by=":")
        when_false = self._nested(self._choice)
        if condition is None:
            return when_true if when_true == when_false else None
        return when_true if condition else when_false

    def _binary(self, loosest: int) -> Value:
        left = self._unary()
        while self._tokens and (sign := self._tokens[0]) in _BINARY and _BINARY[sign][0] >= loosest:
            level, compute = _BINARY[self._tokens.popleft()]
            right = self._binary(level + 1)
            if sign == "&&":
                left = all_of([_truth(left), _truth(right)])
            elif sign == "||":
                left = negated(all_of([negated(_truth(left)), negated(_truth(right))]))
            else:
                left = None if left is None or right is None else self._in_range(compute(left, right))
        return left

    def _unary(self) -> Value:
        token = self._tokens.popleft()
        if token == "(":
            return self._nested(self._choice, closed_by=")")
        if token in _UNARY:
            value = self._nested(self._unary)
            return None if value is None else self._in_range(_UNARY[token](int(value)))
        if number := _NUMBER.fullmatch(token):
            return self._in_range(int(number[1], 8 if number[1].isdigit() and number[1][0] == "0" else 0))
        if token != _UNKNOWN:
            raise _NotEvaluableError
        return None

    def _nested(self, parse: Callable[[], Value], closed_by: str | None = None) -> Value:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise _NotEvaluableError
        value = parse()
        self._depth -= 1
        if closed_by and not self._takes(closed_by):
            raise _NotEvaluableError
        return value

    def _takes(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[0] == token and self._tokens.popleft())

    def _in_range(self, value: Value) -> Value:
        """What would wrap around is not followed."""
        lowest = 0 if self._has_unsigned else -(1 << 63)
        return value if value is not None and lowest <= value < 1 << 63 else None


def _truth(value: Value) -> Truth:
    return None if value is None else bool(value)
