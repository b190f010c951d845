"""Changing a variable where only the user's shell knows the old value, or part of the new one."""

from __future__ import annotations

from typing import Literal

from mkldoctor.actions.base import Action
from mkldoctor.actions.lookups import Part, in_double_quotes, lookup_in
from mkldoctor.actions.variables import assignment_line, note_on_keeping, note_on_unsetting
from mkldoctor.frozen import frozen
from mkldoctor.text import quote


@frozen
class ComputeVariable(Action):
    """Set a variable to a value that the user's shell works out."""

    name: str
    parts: tuple[Part, ...]
    mode: Literal["replace", "prepend path", "append flags"] = "replace"
    only_for: tuple[str, ...] = ()  # a command; the shell itself keeps its value

    def around_old_value(self, new: str) -> str:
        """A shell and a Dockerfile's ENV spell this alike."""
        if self.mode == "prepend path":
            return f"{new}${{{self.name}:+:${self.name}}}"
        return f"${self.name} {new}" if self.mode == "append flags" else new

    def commands(self) -> list[str]:
        value = self.around_old_value("".join(map(in_double_quotes, self.parts)))
        line = assignment_line(f'{self.name}="{value}"', self.only_for)
        lookup = lookup_in(self.parts)
        return [lookup.followed_by(line) if lookup else line]

    def notes(self) -> list[str]:
        if self.mode == "append flags":
            return [f"CMake and Meson read {self.name} only in a fresh build folder; cargo takes flags from RUSTFLAGS."]
        return [note_on_keeping()] if self.mode == "prepend path" else []


@frozen
class RemoveFromPath(Action):
    """Take entries out of a list of folders in a variable."""

    name: str
    entry: str

    def commands(self) -> list[str]:
        split = r"tr ' :' '\n\n'" if self.name == "LD_PRELOAD" else r"tr : '\n'"
        entries = f'printf %s "${self.name}" | {split}'
        return [f'export {self.name}="$({entries} | grep -vxF -e {quote(self.entry)} | paste -sd:)"']

    def notes(self) -> list[str]:
        return [note_on_unsetting("the entry")]
