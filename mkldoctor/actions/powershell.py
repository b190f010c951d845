"""Changing a variable on Windows."""

from __future__ import annotations

from mkldoctor.actions.base import ShellStep
from mkldoctor.frozen import frozen
from mkldoctor.text import powershell_quote


@frozen
class SetInPowerShell(ShellStep):
    name: str
    value: str | None  # None unsets it
    in_front: bool = False  # of the folders that it lists

    def commands(self) -> list[str]:
        if self.value is None:
            return [f"$env:{self.name} = $null"]
        if self.in_front:
            return [f"$env:{self.name} = {powershell_quote(self.value + ';')} + $env:{self.name}"]
        return [f"$env:{self.name} = {powershell_quote(self.value, always=True)}"]

    def notes(self) -> list[str]:
        return ["For PowerShell. To make it last, use Edit environment variables for your account, in Settings."]
