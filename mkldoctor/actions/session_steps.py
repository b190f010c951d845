"""Steps that serve only the shell that they are pasted into."""

from __future__ import annotations

from mkldoctor.actions.base import ShellStep
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line, quote


@frozen
class Diagnostic(ShellStep):
    """A command that shows more of the problem, and changes nothing."""

    argv: tuple[str, ...]
    variables: tuple[tuple[str, str], ...] = ()

    def commands(self) -> list[str]:
        assignments = [f"{name}={quote(value)}" for name, value in self.variables]
        return [" ".join([*assignments, command_line(self.argv)])]


@frozen
class SourceScript(ShellStep):
    """Run a script in the user's own shell."""

    path: str

    def commands(self) -> list[str]:
        return [command_line([".", self.path])]


@frozen
class ReenterFolder(ShellStep):
    """Change into the working folder again, after it was replaced."""

    def commands(self) -> list[str]:
        return ['cd "$PWD" || cd']
