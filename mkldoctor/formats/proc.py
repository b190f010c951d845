"""`maps`, `environ` and `status` in `/proc/PID`."""

from __future__ import annotations

import os
from typing import NamedTuple

_DELETED = " (deleted)"


class MappedFile(NamedTuple):
    path: str
    deleted: bool


class Region(NamedTuple):
    """One line of `maps`."""

    start: int
    end: int
    permissions: str
    offset: int
    path: str  # empty for anonymous memory, and in brackets for the kernel's own, such as `[stack]`
    deleted: bool

    @property
    def is_code(self) -> bool:
        return "x" in self.permissions


def parse_regions(text: str) -> list[Region]:
    regions = []
    for line in filter(None, text.split("\n")):
        span, permissions, offset, _, _, *rest = line.split(None, 5)
        start, end = span.split("-")
        path, deleted = _file_named("".join(rest))
        regions.append(Region(int(start, 16), int(end, 16), permissions, int(offset, 16), path, deleted))
    return regions


def parse_maps(text: str) -> list[MappedFile]:
    """The files that have code mapped, each once."""
    rows = (line.split(None, 5) for line in text.split("\n"))
    paths = (row[5] for row in rows if len(row) == 6 and "x" in row[1] and row[5].startswith("/"))
    return [_file_named(path) for path in dict.fromkeys(paths)]


def _file_named(name: str) -> MappedFile:
    return MappedFile(name.removesuffix(_DELETED).replace("\\012", "\n"), name.endswith(_DELETED))


def parse_environ(data: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(entry).partition("=") for entry in data.split(b"\0"))
    return {name: value for name, equals, value in pairs if equals}


def parse_status(data: bytes) -> dict[str, str]:
    pairs = (line.partition(":") for line in os.fsdecode(data).split("\n"))
    return {name: value.strip() for name, _, value in pairs}
