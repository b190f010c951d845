"""What `explain` knows about a name."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Page(NamedTuple):
    rule: str
    text: str


class Record(NamedTuple):
    kind: Literal["symbol", "library"]
    name: str
    description: str
    found_in: tuple[str, ...]
    not_in: tuple[str, ...]
    successors: tuple[str, ...]
    on_this_machine: tuple[str, ...]
    why: tuple[str, ...]
    what_to_do: tuple[str, ...]
