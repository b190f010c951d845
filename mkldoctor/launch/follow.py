"""Follow a command through scripts and wrappers to the programs that it starts."""

from __future__ import annotations

import posixpath
import re
from itertools import takewhile

from mkldoctor import limits
from mkldoctor.atlas import layouts
from mkldoctor.atlas.installers import CONDAS
from mkldoctor.atlas.products import is_math_library
from mkldoctor.finding import Unknown
from mkldoctor.formats.unknown_text import is_known, result_of, spelled_out
from mkldoctor.launch.model import Followed, Launch, LauncherFile, Setting, Span
from mkldoctor.launch.recognize import r_script_beside
from mkldoctor.launch.shell import wrappers
from mkldoctor.launch.shell.interpreter import Interpreter
from mkldoctor.launch.shell.state import State
from mkldoctor.launch.shell.utilities import find_program
from mkldoctor.target import Target

_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
_PYTHON_SWITCHES = re.compile(r"-[^cm]")
_ISOLATING = re.compile(r"-[bBdiOPqsSuvx]*[IE]")


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(posixpath.basename(program)))


def _ignores_python_variables(arguments: list[str]) -> bool:
    """`-I` or `-E` among the interpreter's own options."""
    options = takewhile(_PYTHON_SWITCHES.match, arguments)
    return any(_ISOLATING.match(option) for option in options)


def follow_script(target: Target, path: str) -> Followed:
    """As if it were given no arguments. If it then starts nothing, as if it were given unknown ones."""
    argv = [path] if wrappers.interpreter_of(target.fs, path) or target.binaries.get(path) else ["bash", path]
    followed = follow_command(target, argv, path)
    return followed if followed.launches else follow_command(target, [*argv, result_of("its arguments")], path)


def follow_command(target: Target, argv: list[str], subject: str, state: State | None = None) -> Followed:
    follower = _Follower(target, state or State.starting(target.cwd, target.variables), subject)
    follower.start(argv, replaces_shell=True)
    return follower.followed


class _Follower(Interpreter):
    def __init__(self, target: Target, state: State, subject: str) -> None:
        super().__init__(target.fs, state, subject)
        self._target = target
        self.followed = Followed([], [])

    def start(self, argv: list[str], *, replaces_shell: bool) -> None:
        with self.nested(), self.process(self.state.child()):
            self._start(argv, replaces_shell)

    def _start(self, argv: list[str], is_main: bool) -> None:
        name = posixpath.basename(argv[0])
        if name == "env":
            self._through_env(argv[1:], is_main)
        elif name in wrappers.SHELLS:
            self._through_shell(argv)
        elif name in CONDAS and argv[1:2] == ["run"]:
            self._through_conda(name, argv[2:])
        elif wrappers.hides_its_program(argv, is_main):
            self._note(f"what {name} starts, and with which variables, is not followed")
        elif name in wrappers.WRAPPERS:
            self._through_wrapper(name, argv[1:], is_main)
        elif not (path := find_program(self.fs, self.state, argv[0])):
            where = "there" if "/" in argv[0] else "on PATH"
            self._note(f"it starts {argv[0]}, which is not {where}", matters=is_main or "/" in argv[0])
        elif is_known(path):
            self._start_file(self._target.absolute(path), argv[1:], is_main)
        elif is_main or is_python(name) or not any(self.fs.is_file(f"{at}/{name}") for at in _SYSTEM_PROGRAMS):
            self._note(f"which program it starts depends on `{result_of(path)}`, which was not evaluated")

    def _start_file(self, path: str, arguments: list[str], is_main: bool) -> None:
        path = r_script_beside(self.fs, path) or path
        if not is_main and self._is_a_system_tool(path):
            return
        if is_python(path) and _ignores_python_variables(arguments):
            self.state.unset("PYTHONPATH")
        if self._target.binaries.get(path) or ("/shims/" in path and is_python(path)):
            self._record(path)
        elif interpreter := wrappers.interpreter_of(self.fs, path):
            self._start_script(interpreter, [path, *arguments], is_main)
        elif self.fs.read(path, 0, 4) == b"\x7fELF":  # damaged, as the check will say
            self._record(path)
        else:
            self._through_shell(["sh", path, *arguments])

    def _start_script(self, interpreter: list[str], argv: list[str], is_main: bool) -> None:
        language = wrappers.language_of(interpreter)
        if language.endswith("\r"):
            self._note(f"{argv[0]} has Windows line ends, so its `#!` line names no program")
        elif language in (*wrappers.SHELLS, "Rscript") or is_python(language):
            self.start([*interpreter, *argv], replaces_shell=True)
        else:
            self._note(f"{argv[0]} is a script for {language}, whose language is not read", matters=is_main)

    def _is_a_system_tool(self, path: str) -> bool:
        """Such as grep, which a launcher uses on the way."""
        folder, name = posixpath.split(path)
        if is_python(path) or name == "R" or not (folder in _SYSTEM_PROGRAMS or layouts.is_system_folder(folder)):
            return False
        binary = self._target.binaries.get(path)
        return not (binary and any(map(is_math_library, binary.needed)))

    def _record(self, program: str) -> None:
        state = self.state
        launch = Launch(program, state.environment, state.cwd, state.settings, self.outermost, self.is_certain)
        launches = self.followed.launches
        if not any(other.process == launch.process and other.is_certain >= launch.is_certain for other in launches):
            launches[:] = [*(other for other in launches if other.process != launch.process), launch]
            limits.SHELL_LAUNCHES.enforce(len(launches), self.subject)

    def _note(self, reason: str, *, matters: bool = True) -> None:
        place = str(self.outermost.span.place) if self.outermost else self.subject
        self.followed.unknown.append(Unknown(place, spelled_out(reason), named=matters and self.is_certain))

    def _through_shell(self, argv: list[str]) -> None:
        shell, *words = argv
        options = ""
        while words and words[0].startswith(("-", "+")):
            option = words.pop(0)
            options += {"--login": "-l"}.get(option, "") if option.startswith("--") else option
            words = words[1:] if option.endswith("o") else words
        if not words:
            return
        if not is_known(words[0]):
            self._note(f"it runs `{words[0]}`, which was not evaluated")
            return
        state = self.state
        if "bash" in posixpath.basename(self.fs.resolved(find_program(self.fs, state, shell) or shell)) + shell:
            state.variables |= {"BASH_VERSION": "5", "BASH": shell, "OSTYPE": "linux-gnu"}
        if "l" in options:
            state.lose_track(f"{shell} -l")
        if "c" in options:
            state.name, *state.arguments = words[1:] or [shell]
            self.run_text(LauncherFile("", words[0]))
        else:
            state.name, *state.arguments = words
            self.run_file(posixpath.join(state.cwd, words[0]))

    def _through_env(self, words: list[str], is_main: bool) -> None:
        state = self.state
        while words and (words[0].startswith("-") or "=" in words[0]):
            word = words.pop(0)
            if word in ("-", "-i", "--ignore-environment"):
                state.variables, state.exported, state.settings = {}, set(), {}
            elif word in ("-u", "--unset") and words:
                state.unset(words.pop(0))
            elif word.startswith(("-u", "--unset=")):
                state.unset(word.removeprefix("--unset=").removeprefix("-u"))
            elif word in ("-C", "--chdir") and words:
                state.cwd = posixpath.join(state.cwd, words.pop(0))
            elif not word.startswith("-"):
                self._pass_on(word)
        if words:
            self.start(words, replaces_shell=is_main)

    def _through_wrapper(self, name: str, words: list[str], is_main: bool) -> None:
        if not (argv := wrappers.wrapped_command(self.fs, self.state, words)):
            self._note(f"the program that {name} starts was not found")
            return
        options = words[: -len(argv)]
        for number, option in enumerate(options):
            if option == "-x" and "=" in "".join(options[number + 1 : number + 2]):  # Open MPI
                self._pass_on(options[number + 1])
            elif option in ("-genv", "-env"):  # MPICH and Intel MPI
                self._pass_on("=".join(options[number + 1 : number + 3]))
        self.start(argv, replaces_shell=is_main)

    def _through_conda(self, tool: str, words: list[str]) -> None:
        name = self.state.variables.get("CONDA_PREFIX", "base")
        while words and words[0].startswith("-"):
            option, _, value = words.pop(0).partition("=")
            if option in ("-n", "--name", "-p", "--prefix") and words:
                name = value or words.pop(0)
        self.activate(tool, name)
        if words:
            self.start(words, replaces_shell=True)

    def _pass_on(self, assignment: str) -> None:
        """A `NAME=VALUE` among a wrapper's arguments."""
        name, _, value = assignment.partition("=")
        state, source = self.state, self.last_command.source
        for span in (Span(source, word.start, word.end) for word in self.command.words):
            if span.written.lstrip("\"'").startswith(f"{name}="):
                visible = self.outermost.visible if self.outermost else {}
                state.settings[name] = Setting(span, visible=visible, previous=state.variables.get(name, ""))
        state.variables[name] = value
        state.exported.add(name)
