"""A place in a file."""

from __future__ import annotations

from typing import NamedTuple


class Location(NamedTuple):
    path: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path
