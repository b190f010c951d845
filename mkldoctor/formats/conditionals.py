"""Nested if, else and endif, where a condition may be unknown. The preprocessor's and make's follow the same rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

Truth = bool | None  # None where it cannot be told


class _OpenConditional(NamedTuple):
    is_active: Truth  # the current branch, and all those around it
    is_next_reached: Truth


class Conditionals:
    def __init__(self) -> None:
        self._open: list[_OpenConditional] = []

    @property
    def is_active(self) -> Truth:
        return self._open[-1].is_active if self._open else True

    @property
    def is_next_reached(self) -> Truth:
        """Whether an `else` here would be."""
        return self._open[-1].is_next_reached if self._open else False

    def open(self, condition: Truth) -> None:
        self._enter(self.is_active, condition)

    def otherwise(self, condition: Truth) -> None:
        if self._open:
            self._enter(self._open.pop().is_next_reached, condition)

    def close(self) -> None:
        del self._open[-1:]

    def _enter(self, is_reached: Truth, condition: Truth) -> None:
        self._open.append(_OpenConditional(all_of([is_reached, condition]), all_of([is_reached, negated(condition)])))


def negated(truth: Truth) -> Truth:
    return None if truth is None else not truth


def all_of(truths: Sequence[Truth]) -> Truth:
    if False in truths:
        return False
    return None if None in truths else True
