"""Follow simple commands: assignments, functions, sourced files, and the programs that are started."""

from __future__ import annotations

import os
import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from mkldoctor import limits
from mkldoctor.atlas.installers import CONDAS
from mkldoctor.errors import InputError, reason_of
from mkldoctor.formats.shell import syntax
from mkldoctor.formats.shell.parser import parse
from mkldoctor.formats.unknown_text import is_known, result_of, spelled_out
from mkldoctor.fs import FileSystem
from mkldoctor.launch.model import LauncherFile, Setting, Span
from mkldoctor.launch.shell import wrappers
from mkldoctor.launch.shell.control_flow import ControlFlow
from mkldoctor.launch.shell.state import Jump, State
from mkldoctor.launch.shell.utilities import Utilities

_JUMPS: dict[str, Jump] = {"exit": "exit", "return": "return", "break": "break", "continue": "continue"}
_MAY_SET_ANYTHING = ("module", "ml", "spack")


class Interpreter(ControlFlow):
    """A subclass says what starting a program means."""

    def __init__(self, fs: FileSystem, state: State, subject: str) -> None:
        super().__init__(fs, state, subject)
        self.command = syntax.Simple([], [], 0, 0)
        self.outermost: Setting | None = None  # the running command of the first script
        self._first_script = ""
        self._read = limits.Budget(limits.SHELL_TEXT)

    @abstractmethod
    def start(self, argv: list[str], *, replaces_shell: bool) -> None: ...

    def run_simple(self, command: syntax.Simple) -> None:
        argv = self.expand.fields(command.words)
        self.command, self.last_command = command, Span(self.source, command.start, command.end)
        if self.source.path and self.source.path == self._first_script and not self.is_captured:
            self.outermost = Setting(self.last_command, visible=self._own_variables())
        if not argv or argv[0] in syntax.DECLARATIONS:
            self._declare(command, argv)
            return
        with self._temporary(command.assignments):
            self._dispatch(argv)

    def run_file(self, path: str) -> None:
        try:
            real = self.fs.realpath(path)
            data = self.fs.read(real, 0, limits.SHELL_TEXT.most + 1)
        except OSError as error:
            raise InputError(path, reason_of(error)) from None
        data = data.partition(b"\0")[0]  # an installer may carry an archive after its last command
        self._first_script = self._first_script or real
        outer = self.state.arrays.get("BASH_SOURCE", [])
        if "BASH_VERSION" in self.state.variables:
            self.state.arrays["BASH_SOURCE"] = [path, *outer]
        with self.catching("return"):
            self.run_text(LauncherFile(real, os.fsdecode(data)))
        self.state.arrays["BASH_SOURCE"] = outer

    def run_text(self, source: LauncherFile) -> None:
        self._read.spend(len(source.text), self.subject)
        with self._reading(source):
            self.run_all(parse(source.text, source.path or self.subject))

    def activate(self, tool: str, name: str) -> None:
        """What `conda activate` does."""
        if not (prefix := wrappers.conda_prefix(self.fs, self.state, tool, name)):
            self.state.lose_track(f"{tool} activate {name}")
            return
        self.state.variables |= {"CONDA_PREFIX": prefix, "PATH": f"{prefix}/bin:{self.state.variables.get('PATH', '')}"}
        self.state.exported |= {"CONDA_PREFIX", "PATH"}
        was_captured, self.is_captured = self.is_captured, True  # what these scripts start is not the user's program
        for script in self.fs.glob(prefix, "etc/conda/activate.d/*.sh"):
            self.run_file(script)
        self.is_captured = was_captured

    def _dispatch(self, argv: list[str]) -> None:
        name, *arguments = argv
        if name in CONDAS and arguments[:1] == ["activate"]:
            self.activate(name, arguments[-1] if arguments[1:] else "base")
        elif name in _MAY_SET_ANYTHING:
            self.state.lose_track(" ".join(argv))
        elif name in self.state.functions:
            self._call(name, arguments)
        elif name in _JUMPS:
            self.state.jump = _JUMPS[name]
            if arguments and name in ("exit", "return"):
                self.state.status = arguments[0] == "0" if is_known(arguments[0]) else None
        elif name in (".", "source") and arguments:
            self._source(arguments[0], arguments[1:])
        elif name == "eval":
            self._evaluate(" ".join(arguments))
        elif name == "exec":
            self._exec(arguments[2:] if arguments[:1] == ["-a"] else arguments)
        else:
            self._run_program(argv)

    def _run_program(self, argv: list[str]) -> None:
        while argv[0] in ("command", "builtin") and argv[1:] and not argv[1].startswith("-"):
            argv = argv[1:]
        is_the_systems = posixpath.dirname(argv[0]) in ("", "/bin", "/usr/bin")
        if is_the_systems and (utility := Utilities(self.fs, self.state, argv).find()):
            self.state.status = utility()
            return
        if not self.is_captured:
            self.start(argv, replaces_shell=False)
        self.state.output += result_of(" ".join(argv)) if self.is_captured else ""
        self.state.status = None

    def _exec(self, argv: list[str]) -> None:
        if not (argv := argv[1:] if argv[:1] == ["--"] else argv):
            return
        if self.is_captured:
            self._run_program(argv)
        else:
            self.start(argv, replaces_shell=True)
        self.state.jump = "exit"

    def _evaluate(self, text: str) -> None:
        if is_known(text):
            self.run_text(LauncherFile("", text))
        elif not re.search(r"(conda|mamba)\S* .*\bhook\b", spelled_out(text)):  # which only defines `conda activate`
            self.state.lose_track(f"eval {text}")

    def _source(self, name: str, arguments: list[str]) -> None:
        folders = [""] if "/" in name else [*self.state.variables.get("PATH", "").split(":"), ""]
        paths = (posixpath.join(self.state.cwd, folder, name) for folder in folders)
        if not (path := next((path for path in paths if is_known(path) and self.fs.is_file(path)), None)):
            self.state.lose_track(f"source {name} (no such file)")
            self.state.status = None
            return
        outer = self.state.arguments
        self.state.arguments = arguments or outer
        self.run_file(path)
        if arguments:
            self.state.arguments = outer

    def _call(self, name: str, arguments: list[str]) -> None:
        body, source = self.state.functions[name]
        outer = self.state.arguments, self.state.shadowed
        self.state.arguments, self.state.shadowed = arguments, {}
        with self._reading(source), self.catching("return"):
            self.run(body)
        for variable, value in self.state.shadowed.items():
            self._restore(variable, value)
        self.state.arguments, self.state.shadowed = outer

    def _declare(self, command: syntax.Simple, argv: list[str]) -> None:
        """Assignments on their own, or after `export` and its kin."""
        state = self.state
        state.status = True
        names = [*(assignment.name for assignment in command.assignments), *filter(str.isidentifier, argv[1:])]
        exports = argv[:1] == ["export"] or "-x" in argv or state.exports_all
        if argv[:1] == ["local"]:
            state.shadowed = {name: state.variables.get(name) for name in names} | state.shadowed
        is_alone = len(names) == 1 and len(argv) <= 1
        for assignment in command.assignments:
            self._assign(assignment, Span(self.source, command.start, command.end) if is_alone else None)
        for name, equals, value in (word.partition("=") for word in argv[1:]):
            if equals and name.isidentifier():  # as in `export "A=b"`
                state.variables[name] = value
                state.settings[name] = Setting(Span(self.source, command.start, command.end))
                names.append(name)
            elif not is_known(name):
                state.lose_track(name)
        if exports:
            state.exported = state.exported - set(names) if "-n" in argv else state.exported | set(names)

    def _assign(self, assignment: syntax.ShellAssignment, statement: Span | None = None) -> None:
        state, name = self.state, assignment.name
        if isinstance(assignment.value, list):
            kept = state.arrays.get(name, []) if assignment.appends else []
            state.arrays[name] = kept + self.expand.fields(assignment.value)
            return
        previous, span = state.variables.get(name, ""), Span(self.source, assignment.start, assignment.end)
        value = self.expand.text(assignment.value.parts)
        state.settings[name] = Setting(span, "shell", statement, self._own_variables(), previous)
        state.variables[name] = previous + value if assignment.appends else value

    def _own_variables(self) -> dict[str, str]:
        """Those that hold a path and that the script has set, in terms of which a fix can name a folder."""
        values = ((name, self.state.variables.get(name, "")) for name in self.state.settings)
        return {name: value for name, value in values if "/" in value or value == "."}

    def _restore(self, name: str, value: str | None) -> None:
        if value is None:
            self.state.unset(name)
        else:
            self.state.variables[name] = value

    @contextmanager
    def _temporary(self, assignments: list[syntax.ShellAssignment]) -> Iterator[None]:
        """`NAME=VALUE command`"""
        state, names = self.state, [assignment.name for assignment in assignments]
        before = {name: (state.variables.get(name), state.settings.get(name), name in state.exported) for name in names}
        for assignment in assignments:
            self._assign(assignment)
        state.exported.update(names)
        yield
        for name, (value, setting, was_exported) in before.items():
            self._restore(name, value)
            self.state.settings.pop(name, None)
            if setting:
                self.state.settings[name] = setting
            if not was_exported:
                self.state.exported.discard(name)

    @contextmanager
    def _reading(self, source: LauncherFile) -> Iterator[None]:
        outer, self.source = self.source, source
        with self.nested():
            yield
        self.source = outer
