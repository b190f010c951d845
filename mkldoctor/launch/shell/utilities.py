"""The built-in commands and small programs whose effect can be worked out, such as `cd`, `dirname` and `readlink`."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable

from mkldoctor.formats.unknown_text import is_known, result_of
from mkldoctor.fs import FileSystem
from mkldoctor.launch.shell.conditions import Condition
from mkldoctor.launch.shell.state import State, Status

# They print nothing that a script would keep, and are taken to succeed.
_CHORES = (
    *(":", "true", "trap", "ulimit", "umask", "shopt", "hash", "alias", "unalias", "wait", "sleep"),
    *("mkdir", "touch", "chmod", "chown", "cp", "mv", "ln", "rm"),
)


def find_program(fs: FileSystem, state: State, name: str) -> str | None:
    """Holds a placeholder if an unknown folder is searched first."""
    folders = [""] if "/" in name else state.variables.get("PATH", "/usr/bin:/bin").split(":")
    paths = (posixpath.join(state.cwd, folder, name) for folder in folders)
    return next((path for path in paths if not is_known(path) or fs.is_file(path)), None)


class Utilities:
    def __init__(self, fs: FileSystem, state: State, argv: list[str]) -> None:
        self._fs = fs
        self._state = state
        self._name, self._arguments = posixpath.basename(argv[0]), argv[1:]
        self._options = [word for word in argv[1:] if word.startswith("-") and word not in ("-", "--")]
        self._operands = [word for word in argv[1:] if word == "-" or not word.startswith("-")]
        self._operand = self._operands[0] if self._operands else ""

    def find(self) -> Callable[[], Status] | None:
        if self._name in _CHORES:
            return lambda: True
        commands: dict[str, Callable[[], Status]] = {
            "false": lambda: False,
            "test": lambda: Condition(self._fs, self._state).holds(self._arguments),
            "[": lambda: Condition(self._fs, self._state).holds(self._arguments[:-1]),
            "pwd": lambda: self._print(self._real(".") if self._has("P") else self._state.cwd),
            "dirname": lambda: self._print_part(posixpath.dirname(self._operand.rstrip("/") or self._operand) or "."),
            "basename": self._basename,
            "ls": self._ls,
            "expr": self._expr,
            "echo": self._echo,
            "printf": self._printf,
            "uname": self._uname,
            "set": self._set,
            "shift": self._shift,
            "unset": self._unset,
            **dict.fromkeys(("cd", "pushd", "popd"), self._change_folder),
            **dict.fromkeys(("readlink", "realpath"), self._readlink),
            **dict.fromkeys(("which", "command", "type"), self._which),
            **dict.fromkeys(("read", "getopts", "let", "mapfile", "readarray"), self._read),
        }
        return commands.get(self._name)

    def _has(self, letters: str) -> bool:
        return any(letter in option for option in self._options if option[1] != "-" for letter in letters)

    def _print(self, text: str, end: str = "\n") -> Status:
        self._state.output += text + end
        return True

    def _print_part(self, part: str) -> Status:
        return self._print(part if is_known(self._operand) else result_of(self._operand))

    def _print_unknown(self) -> Status:
        self._print(result_of(" ".join([self._name, *self._arguments])))
        return None

    def _real(self, name: str) -> str:
        path = posixpath.join(self._state.cwd, name)
        try:
            return self._fs.realpath(path) if is_known(path) else result_of(path)
        except OSError:
            return ""

    def _basename(self) -> Status:
        return self._print_part(posixpath.basename(self._operand.rstrip("/")).removesuffix("".join(self._operands[1:])))

    def _echo(self) -> Status:
        words = self._arguments[1:] if self._arguments[:1] in (["-n"], ["-e"]) else self._arguments
        return self._print(" ".join(words), end="" if self._arguments[:1] == ["-n"] else "\n")

    def _printf(self) -> Status:
        if self._arguments[:1] == ["-v"]:
            return self._read()
        form, *values = self._arguments or [""]
        pieces = form.replace("\\n", "\n").split("%s")
        if len(pieces) != len(values) + 1 or re.search(r"[%\\]", "".join(pieces)):
            return self._print_unknown()
        return self._print("".join(piece + value for piece, value in zip(pieces, [*values, ""], strict=True)), end="")

    def _uname(self) -> Status:
        answer = {"": "Linux", "-s": "Linux", "-m": os.uname().machine}.get("".join(self._arguments))
        return self._print(answer) if answer else self._print_unknown()

    def _change_folder(self) -> Status:
        state, name = self._state, self._operand if self._operands else self._state.variables.get("HOME", "/")
        if self._name == "popd":
            name = state.folders.pop() if state.folders else "."
        path = posixpath.join(state.cwd, state.variables.get("OLDPWD", ".") if name == "-" else name)
        if is_known(path):
            path = self._real(path) if self._has("P") else posixpath.normpath(path)
            if not (path and self._fs.is_dir(path)):
                return False
        if self._name == "pushd":
            state.folders.append(state.cwd)
        state.variables |= {"OLDPWD": state.cwd, "PWD": path}
        state.cwd = path
        return True

    def _readlink(self) -> Status:
        path = posixpath.join(self._state.cwd, self._operand)
        if not is_known(path) or any(option.startswith("--rel") for option in self._options):
            return self._print_unknown()
        if self._name == "realpath" and self._has("s"):
            return self._print(posixpath.normpath(path))
        follows_all = self._name == "realpath" or self._has("fem") or "--canonicalize" in self._options
        found = self._real(path) if follows_all else self._fs.link_target(path)
        return self._print(found) if found else False

    def _ls(self) -> Status:
        """Only for where a link points, as scripts find that without `readlink`."""
        path = posixpath.join(self._state.cwd, self._operand)
        is_one_line = len(self._operands) == 1 and self._options in (["-l"], ["-ld"]) and is_known(path)
        if is_one_line and (end := self._fs.link_target(path)):
            return self._print(f"{result_of('ls')} {self._operand} -> {end}")
        return self._print_unknown()

    def _expr(self) -> Status:
        """Only the patterns that go with that use of `ls`."""
        match self._arguments:
            case [line, ":", r".*-> \(.*\)$" | r".*-> \(.*\)"] if " -> " in line:
                return self._print(line.rpartition("-> ")[2])
            case [path, ":", "/.*" | ".*/.*" as pattern] if is_known(path):
                matches = path.startswith("/") if pattern == "/.*" else "/" in path
                self._print(str(len(path) if matches else 0))
                return matches
        return self._print_unknown()

    def _which(self) -> Status:
        is_function = self._name != "which" and self._operand in self._state.functions
        path = self._operand if is_function else find_program(self._fs, self._state, self._operand)
        if not path:
            return False
        if not is_known(path) or (self._name == "type" and not self._has("pP")):
            self._print_unknown()
            return True if is_known(path) else None
        return self._print(self._operand if "/" in self._operand else path)

    def _set(self) -> Status:
        words = self._arguments
        if "--" in words:
            self._state.arguments = words[words.index("--") + 1 :]
        elif words and not words[0].startswith(("-", "+")):
            self._state.arguments = words
        elif switch := re.search(r"(?:^| )([-+])(?:[a-z]*a|o allexport)", " ".join(words)):
            self._state.exports_all = switch[1] == "-"
        return True

    def _shift(self) -> Status:
        if not is_known("".join(self._state.arguments[-1:])):  # there is no telling how many there are
            return True
        count = int(self._operand[:9]) if self._operand.isdecimal() else 1
        self._state.arguments = self._state.arguments[count:]
        return True

    def _unset(self) -> Status:
        for name in self._operands:
            if self._has("f"):
                self._state.functions.pop(name, None)
            else:
                self._state.unset(name)
        return True

    def _read(self) -> Status:
        if self._name == "getopts" and not self._state.arguments:
            return False
        for name in filter(str.isidentifier, (word.partition("=")[0] for word in self._operands)):
            self._state.variables[name] = result_of(f"{self._name} {name}")
        return None
