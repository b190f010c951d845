"""Commands that the catalogue spells out, with each value from a log already quoted."""

from __future__ import annotations

from mkldoctor.actions.base import FileChange, ShellStep
from mkldoctor.frozen import frozen


@frozen
class LastingCommand(FileChange):
    line: str

    def commands(self) -> list[str]:
        return [self.line]


@frozen
class ShellCommand(ShellStep):
    line: str

    def commands(self) -> list[str]:
        return [self.line]
