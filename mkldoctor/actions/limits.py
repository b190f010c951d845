"""Changing a resource limit."""

from __future__ import annotations

from mkldoctor.actions.base import ShellStep
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line


@frozen
class RaiseLimit(ShellStep):
    option: str  # of `ulimit`
    value: str

    def commands(self) -> list[str]:
        return [command_line(["ulimit", "-S", self.option, self.value])]

    def notes(self) -> list[str]:
        return ["To make it last, add the line to your job script, or give docker --ulimit."]
