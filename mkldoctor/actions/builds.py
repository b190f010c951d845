"""Changing how something is built."""

from __future__ import annotations

from mkldoctor.actions.base import FileChange
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line, quote


@frozen
class Relink(FileChange):
    """A whole compiler or linker line."""

    argv: tuple[str, ...]

    def commands(self) -> list[str]:
        return [command_line(self.argv)]


@frozen
class Reconfigure(FileChange):
    """Set these options of a build tree, and keep its others. This is CMake's way, which remembers them."""

    program: tuple[str, ...]
    folder: str
    options: tuple[tuple[str, str], ...] = ()
    arguments: tuple[str, ...] = ()  # those of the last run, for a tool that does not remember them

    def commands(self) -> list[str]:
        return [command_line([*self.program, *self._all_arguments("-D"), self.folder])]

    def notes(self) -> list[str]:
        return ["Then build again. The tree keeps its other settings."]

    def _all_arguments(self, prefix: str) -> list[str]:
        new = {f"{prefix}{name}": value for name, value in self.options}
        kept = (argument for argument in self.arguments if argument.partition("=")[0] not in new)
        return [*kept, *(f"{name}={value}" for name, value in new.items())]


@frozen
class SetUpMeson(Reconfigure):
    source: str = ""

    def commands(self) -> list[str]:
        return [command_line([*self.program, "setup", self.folder, self.source, *self._all_arguments("-D")])]


@frozen
class RunConfigure(Reconfigure):
    def commands(self) -> list[str]:
        return [f"(cd {quote(self.folder)} && {command_line([*self.program, *self._all_arguments('')])})"]

    def notes(self) -> list[str]:
        return ["Then build again, after `make clean`. The other arguments are those in config.log."]


@frozen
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
