"""Changing how something is built."""

from __future__ import annotations

from dataclasses import dataclass

from mkldoctor.actions.base import FileChange
from mkldoctor.text import command_line


@dataclass(frozen=True)
class Relink(FileChange):
    """A whole compiler or linker line."""

    argv: tuple[str, ...]

    def commands(self) -> list[str]:
        return [command_line(self.argv)]


@dataclass(frozen=True)
class Reconfigure(FileChange):
    """Set these options of a build tree, and keep its others."""

    program: tuple[str, ...]  # `cmake`, or `meson configure`
    folder: str
    options: tuple[tuple[str, str], ...]

    def commands(self) -> list[str]:
        return [command_line([*self.program, *(f"-D{name}={value}" for name, value in self.options), self.folder])]

    def notes(self) -> list[str]:
        return ["Then build again. The tree keeps its other settings."]


@dataclass(frozen=True)
class EditMakefile(FileChange):
    path: str
    lines: tuple[int, int] | None  # the first and last to replace; None adds a line at the end
    text: str

    def commands(self) -> list[str]:
        where = ",".join(map(str, dict.fromkeys(self.lines))) + "c" if self.lines else "$a"
        text = self.text.replace("\\", "\\\\")
        if text.startswith("\t"):  # a recipe's tab, which sed would drop
            text = "\\\t" + text.lstrip()
        return [command_line(["sed", "-i", f"{where} {text}", self.path])]  # sed writes a copy and renames it

    def notes(self) -> list[str]:
        return ["make does not notice new flags: run `make clean` if objects were compiled with the old ones."]
