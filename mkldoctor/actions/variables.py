from __future__ import annotations

from dataclasses import dataclass

from mkldoctor.actions.base import Action
from mkldoctor.text import quote


@dataclass(frozen=True)
class SetVariable(Action):
    name: str
    value: str | None  # None unsets it
    activate_script: str | None = None
    only_for: str | None = None  # a quoted command; the shell itself keeps its value

    def commands(self) -> list[str]:
        if self.value is None:
            return [f"unset {self.name}"]
        assignment = f"{self.name}={quote(self.value)}"
        return [f"{assignment} {self.only_for}" if self.only_for else f"export {assignment}"]

    def notes(self) -> list[str]:
        if self.only_for:
            return []
        if self.value is None:
            return [
                f"To make it last, remove {self.name} where it is set: shell profile, job script or Dockerfile ENV."
            ]
        script = self.activate_script or "your shell profile"
        return [f"To make it last, add the line to {script} or your job script, or use ENV in a Dockerfile."]
