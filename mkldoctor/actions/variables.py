"""Setting a variable whose new value is known."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.actions.base import Action
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line, quote

# None of these tools has a command for it, and none reads the environment's activate script.
_KEEPING_IN_A_PROJECT = {
    "uv": "To make it last, add the line to the project's .env, and use `uv run --env-file .env` or UV_ENV_FILE=.env.",
    "pdm": "To make it last for `pdm run`, set {name} under [tool.pdm.scripts._.env] in pyproject.toml.",
    "pixi": "To make it last, set {name} under [activation.env] in pixi.toml, or [tool.pixi.activation.env].",
    "poetry": "Poetry keeps no variables: to make it last, add the line to the script that calls `poetry run`.",
}


@frozen
class SetVariable(Action):
    """Export a variable, or unset it."""

    name: str
    value: str | None  # None unsets it
    activate_script: str | None = None
    only_for: tuple[str, ...] = ()  # a command; the shell itself keeps its value
    project_tool: str | None = None  # the one that starts the user's programs

    def commands(self) -> list[str]:
        if self.value is None:
            return [f"unset {self.name}"]
        return [assignment_line(f"{self.name}={quote(self.value)}", self.only_for)]

    def notes(self) -> list[str]:
        if self.only_for:
            return []
        if self.value is None:
            return [note_on_unsetting(self.name)]
        if self.project_tool:
            return [_KEEPING_IN_A_PROJECT[self.project_tool].format(name=self.name)]
        return [note_on_keeping(self.activate_script)]


def assignment_line(assignment: str, only_for: Sequence[str]) -> str:
    return f"{assignment} {command_line(only_for)}" if only_for else f"export {assignment}"


def note_on_keeping(activate_script: str | None = None) -> str:
    script = activate_script or "your shell profile"
    return f"To make it last, add the line to {script} or your job script, or use ENV in a Dockerfile."


def note_on_unsetting(what: str) -> str:
    return f"To make it last, remove {what} where it is set: shell profile, job script or Dockerfile ENV."
