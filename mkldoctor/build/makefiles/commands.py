"""The compiler lines among the commands that make runs, and how much of each is known."""

from __future__ import annotations

import fnmatch
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from mkldoctor.build.makefiles.folder import MakeFolder
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.formats.flags import CommandLine, driver_of, names_a_response_file
from mkldoctor.formats.make.dry_run import RecipeStep
from mkldoctor.formats.recipe_commands import SimpleCommand, commands_in
from mkldoctor.formats.unknown_text import is_known, known_start, spelled_out, unknowns_in

# Whatever follows these in the same word changes nothing that is judged here.
_HARMLESS_START = re.compile(r"-(W(?![lp])|O|g|m|std=)")
_MACRO_WITH_A_VALUE = re.compile(r"-D\w+=")
_CHANGES_THE_SOURCE = re.compile(r"(^|\s)-([DUIi]|Wp)|openmp|integer|f2c")
_CHANGES_THE_LINK = re.compile(r"(?i)mkl|blas|lapack|dnn|omp|openmp|tbb|static|shared|(^|\s)(-L|-Wl|-c\b|[^-\s])")
_ARCHIVER = re.compile(r"([\w.]+-)*(ar|xiar)(-[\d.]+)?")


class CompilerCommand(NamedTuple):
    line: CommandLine  # without the words that are not known
    step: RecipeStep | None = None  # None if make itself printed the line
    hides_flags: str | None = None  # what makes its macros and include folders uncertain
    hides_inputs: str | None = None  # what makes its objects and libraries uncertain


class MakeCommands:
    def __init__(self, toolchain: Toolchain) -> None:
        self.compilers: list[CompilerCommand] = []
        self.objects: dict[str, tuple[CompilerCommand, str]] = {}  # the line and the source that make each
        self.archives: dict[str, list[str]] = {}  # the objects that `ar` puts into each
        self.not_followed: dict[str, None] = {}  # why there may be further compiler lines
        self._toolchain = toolchain

    def add(self, text: str, cwd: str, step: RecipeStep | None = None) -> list[SimpleCommand]:
        """Takes one line for the shell, and returns its commands that start make again."""
        makes = []
        variables = step.variables if step else self._toolchain.target.variables
        for command in commands_in(text, cwd, variables, self._matching):
            argv, program = command.argv, posixpath.basename(command.argv[0])
            if driver_of(argv) and is_known(command.cwd):
                compiler = self._compiler_command(command, step)
                self.compilers.append(compiler)
                self.objects |= {path: (compiler, source) for path, source in _objects_of(compiler.line, command.cwd)}
            elif _ARCHIVER.fullmatch(program):
                paths = [absolute(command.cwd, word) for word in argv[1:] if word.endswith((".a", ".o"))]
                self.archives.setdefault("".join(paths[:1]), []).extend(paths[1:])
            elif program in ("make", "gmake"):
                makes.append(command)
            elif "-o" in argv and (not is_known(program + command.cwd) or any("-l" in word[:2] for word in argv)):
                self.not_followed[f"`{spelled_out(program)}` is not known as a compiler"] = None
        return makes

    def _matching(self, cwd: str, pattern: str) -> list[str]:
        """`*.o` also matches what the commands before have made."""
        made = fnmatch.filter(self.objects, absolute(cwd, pattern)) if pattern.endswith(".o") else []
        return made or MakeFolder(self._toolchain.target, cwd).matching(pattern) or [pattern]

    def _compiler_command(self, command: SimpleCommand, step: RecipeStep | None) -> CompilerCommand:
        words: list[str] = []
        hides_flags = hides_inputs = None
        if not (command.is_certain and (not step or step.is_certain)):
            hides_flags = hides_inputs = "a condition or a loop"
        for word in command.argv:
            if is_known(word):
                words.append(word)
            elif words[-1:] == ["-o"]:
                words.append("unknown")
            elif macro := _MACRO_WITH_A_VALUE.match(known_start(word)):
                words.append(f"{macro[0]}?")
            elif not _HARMLESS_START.match(known_start(word)):
                what = f"`{spelled_out(word)}`"
                is_opaque = any(not unknown.is_optional for unknown in unknowns_in(word))
                is_an_include_folder = word.startswith("-I")
                if is_opaque or _CHANGES_THE_SOURCE.search(spelled_out(word)):
                    hides_flags = hides_flags or what
                if (is_opaque or _CHANGES_THE_LINK.search(spelled_out(word))) and not is_an_include_folder:
                    hides_inputs = hides_inputs or what
        if not step and (response := next(filter(names_a_response_file, words), None)):
            hides_flags = hides_inputs = f"`{response}`"
            words = [word for word in words if not names_a_response_file(word)]
        return CompilerCommand(self._toolchain.parse(words, command.cwd), step, hides_flags, hides_inputs)


def _objects_of(line: CommandLine, cwd: str) -> Iterator[tuple[str, str]]:
    """Each with its source."""
    for source in line.sources if line.has("-c") else ():
        yield absolute(cwd, line.output or f"{posixpath.splitext(posixpath.basename(source))[0]}.o"), source
