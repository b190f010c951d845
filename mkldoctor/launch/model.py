"""A program as a launcher starts it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from mkldoctor.finding import Unknown
from mkldoctor.location import Location

# The variables that change what a process loads.
LOADER_VARIABLES = (
    *("LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH"),
    *("MKL_THREADING_LAYER", "MKL_INTERFACE_LAYER", "MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS"),
)


class LauncherFile(NamedTuple):
    path: str  # with every link followed; empty for the text of `sh -c` or `eval`
    text: str


class Span(NamedTuple):
    source: LauncherFile
    start: int
    end: int

    @property
    def written(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def place(self) -> Location:
        return Location(self.source.path, self.source.text.count("\n", 0, self.start) + 1)


class Setting(NamedTuple):
    """Where a variable was last given its value."""

    span: Span  # NAME=VALUE
    syntax: Literal["shell", "json", "renviron"] = "shell"
    statement: Span | None = None  # the command, if it does nothing else
    visible: Mapping[str, str] = {}  # the script's own variables at that point
    previous: str = ""


class Launch(NamedTuple):
    program: str
    variables: Mapping[str, str]  # a value may hold a placeholder for unknown text
    cwd: str
    settings: Mapping[str, Setting]
    command: Setting | None  # what leads to it in the file that the user named
    is_certain: bool  # False under a condition that could not be evaluated

    @property
    def process(self) -> tuple[str | None, ...]:
        """Equal for launches that load the same files."""
        return self.program, *map(self.variables.get, LOADER_VARIABLES)


class Followed(NamedTuple):
    launches: list[Launch]
    unknown: list[Unknown]
