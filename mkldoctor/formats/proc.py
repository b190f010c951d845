"""`/proc/PID/maps` and `/proc/PID/environ`."""

from __future__ import annotations

import os
from typing import NamedTuple

_DELETED = " (deleted)"


class MappedFile(NamedTuple):
    path: str
    deleted: bool


def parse_maps(text: str) -> list[MappedFile]:
    """The files that have code mapped, each once."""
    rows = (line.split(None, 5) for line in text.split("\n"))
    paths = (row[5] for row in rows if len(row) == 6 and "x" in row[1] and row[5].startswith("/"))
    return [
        MappedFile(path.removesuffix(_DELETED).replace("\\012", "\n"), path.endswith(_DELETED))
        for path in dict.fromkeys(paths)
    ]


def parse_environ(data: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(entry).partition("=") for entry in data.split(b"\0"))
    return {name: value for name, equals, value in pairs if equals}
