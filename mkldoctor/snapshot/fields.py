"""Typed access to JSON that may hold anything."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
Word = TypeVar("Word", bound=str)

_KINDS = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}
_LARGEST_NUMBER = 1 << 64


class FieldError(Exception):
    """A field is missing or of the wrong kind. The message says which."""


class Fields:
    """One object. A field that is absent or null is empty, unless it is required. Unknown ones are ignored."""

    def __init__(self, values: Mapping[str, object], place: str = "") -> None:
        self._values = values
        self._place = place

    def __contains__(self, key: str) -> bool:
        return self._values.get(key) is not None

    def names(self) -> list[str]:
        return list(self._values)

    def require(self, *keys: str) -> Fields:
        if missing := next((key for key in keys if key not in self), None):
            raise FieldError(f"{self._place}{missing} is missing")
        return self

    def text(self, key: str) -> str:
        return self._get(key, str) or ""

    def number(self, key: str) -> int | None:
        number = self._get(key, int)
        if number is not None and not 0 <= number <= _LARGEST_NUMBER:
            raise FieldError(f"{self._place}{key} is out of range")
        return number

    def flag(self, key: str) -> bool:
        return bool(self._get(key, bool))

    def choice(self, key: str, words: Sequence[Word], default: Word) -> Word:
        """A word that a later release has added counts as the default."""
        return next((word for word in words if word == self.text(key)), default)

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(self._items(key, str))

    def child(self, key: str) -> Fields:
        return Fields(self._get(key, dict) or {}, f"{self._place}{key}.")

    def children(self, key: str) -> list[Fields]:
        return [Fields(item, f"{self._place}{key}[{at}].") for at, item in enumerate(self._items(key, dict))]

    def _items(self, key: str, kind: type[T]) -> list[T]:
        items: list[T] = self._get(key, list) or []
        if not all(type(item) is kind for item in items):
            raise FieldError(f"an entry of {self._place}{key} is not {_KINDS[kind]}")
        return items

    def _get(self, key: str, kind: type[T]) -> T | None:
        value = self._values.get(key)
        if value is None or (isinstance(value, kind) and type(value) is kind):  # to isinstance, true is a number
            return value
        raise FieldError(f"{self._place}{key} is not {_KINDS[kind]}")
