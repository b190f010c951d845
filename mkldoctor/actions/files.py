"""Changing files. sed writes a copy and renames it, so a file that is hard-linked from a cache stays sound there."""

from __future__ import annotations

import re

from mkldoctor.actions.base import FileChange
from mkldoctor.frozen import frozen
from mkldoctor.location import Location
from mkldoctor.text import command_line


@frozen
class Command(FileChange):
    """A program that changes files, such as `cp`, `ln` or `ldconfig`."""

    argv: tuple[str, ...]

    def commands(self) -> list[str]:
        return [command_line(self.argv)]


@frozen
class ReplaceLine(FileChange):
    place: Location
    text: str | None  # None turns the line into a comment. Either way, the other lines keep their numbers

    def commands(self) -> list[str]:
        script = "s/^/# /" if self.text is None else f"s/.*/{_as_replacement(self.text)}/"
        return [command_line(["sed", "-i", f"{self.place.line}{script}", self.place.path])]


@frozen
class ReplaceText(FileChange):
    """Change the first `old` in a line, and leave the rest of it to other edits."""

    place: Location
    old: str
    new: str

    def commands(self) -> list[str]:
        pattern = re.sub(r"[][/.*^$\\]", r"\\\g<0>", self.old)
        script = f"{self.place.line}s/{pattern}/{_as_replacement(self.new)}/"
        return [command_line(["sed", "-i", script, self.place.path])]


@frozen
class ReplaceValue(FileChange):
    """Change a literal that a line of a script gives to a name. All three are plain words."""

    place: Location
    name: str
    old: str
    new: str

    def commands(self) -> list[str]:
        script = rf"{self.place.line}s/({self.name}\W+){self.old}/\1{self.new}/"
        return [command_line(["sed", "-i", "-E", script, self.place.path])]


def _as_replacement(text: str) -> str:
    return re.sub(r"[/&\\]", r"\\\g<0>", text)
