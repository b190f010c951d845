"""Raising a limit of the shell, which its programs inherit."""

from __future__ import annotations

from mkldoctor.actions.base import ShellStep
from mkldoctor.frozen import frozen


@frozen
class SetStackLimit(ShellStep):
    size: int  # in bytes

    def commands(self) -> list[str]:
        return [f"ulimit -S -s {self.size // 1024}"]

    def notes(self) -> list[str]:
        return ["To make the limit last, add the line to your job script, or use `docker run --ulimit stack=...`."]
