"""What is there, whether or not anything is wrong with it."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Component(NamedTuple):
    name: str
    version: str | None
    kind: Literal["framework", "shared", "linked in"]
    path: str
    package: str | None


class Node(NamedTuple):
    """One file in the tree of what loads what."""

    name: str
    path: str | None  # None if it was not found
    found_through: str
    loads: tuple[Node, ...] = ()
