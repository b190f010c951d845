"""The compile and link commands that CMake or Meson wrote into a build tree."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.formats import ninja
from mkldoctor.formats.flags import SOURCE, CommandLine, driver_of, lenient_words
from mkldoctor.text import command_line

_COMPILE_FLAGS = ("DEFINES", "INCLUDES", "FLAGS", "ARGS")
_LINK_FLAGS = ("LANGUAGE_COMPILE_FLAGS", "FLAGS", "LINK_FLAGS", "ARGS")
_LINK_LIBRARIES = ("LINK_PATH", "LINK_LIBRARIES", "LINK_ARGS")
_LANGUAGES = {"c": "C", "cpp": "CXX", "fortran": "Fortran"}


class CompileStep(NamedTuple):
    source: str
    line: CommandLine
    language: str  # as CMake spells it
    recipe: str  # the file that says how


class LinkStep(NamedTuple):
    line: CommandLine
    language: str
    output: str
    is_assumed: bool = False  # the real line may have more on it


class BuildSteps:
    def __init__(
        self, toolchain: Toolchain, folder: str, compilers: Mapping[str, str], read: Callable[[str], str]
    ) -> None:
        self.compiles: dict[str, CompileStep] = {}  # by object
        self.archives: dict[str, list[str]] = {}  # the objects of each
        self.links: list[LinkStep] = []
        self._toolchain, self.folder, self._compilers, self._read = toolchain, folder, compilers, read
        self._preprocessed: dict[str, str] = {}  # the source of each file that CMake makes to compile Fortran
        self._lines: dict[tuple[str, str, str], CommandLine] = {}

    def read_ninja(self) -> None:
        files = self._toolchain.target.fs.glob(self.folder, "build*.ninja")
        seen = set(files)
        for file in files:
            text = self._read(file)
            included = dict.fromkeys(absolute(self.folder, name) for name in ninja.included_files(text))
            files += [path for path in included if path not in seen]
            seen.update(included)
            for statement in ninja.statements(text):
                self._add_statement(statement, file)

    def read_makefiles(self) -> None:
        for folder in dict.fromkeys(self._read(f"{self.folder}/CMakeFiles/TargetDirectories.txt").splitlines()):
            cwd, recipe = posixpath.dirname(posixpath.dirname(folder)), f"{folder}/flags.make"
            flags = dict(re.findall(r"^(\w+) = (.*)", self._read(recipe), re.M))
            for output, source in re.findall(r"^(\S+\.o): (.*\S)", self._read(f"{folder}/build.make"), re.M):
                if SOURCE.search(source):
                    language = language_of(source)
                    words = " ".join(flags.get(f"{language}_{kind}", "") for kind in _COMPILE_FLAGS)
                    self._add_compile(output, source.replace("\\ ", " "), language, words, recipe, cwd)
            for command in self._read(f"{folder}/link.txt").splitlines():
                self._add_link_command(lenient_words(command), cwd)

    def read_compile_commands(self) -> None:
        """Raises ValueError if the file is not a compilation database."""
        recipe = f"{self.folder}/compile_commands.json"
        try:
            for entry in json.loads(self._read(recipe)):
                words = entry.get("arguments") or lenient_words(entry["command"])
                line = self._toolchain.parse(words, entry["directory"])
                source = absolute(entry["directory"], entry["file"])
                output = absolute(entry["directory"], line.output or f"{source}.o")
                self.compiles[output] = CompileStep(source, line, language_of(source), recipe)
        except (AttributeError, IndexError, KeyError, TypeError, RecursionError) as error:
            raise ValueError from error

    def assume_compile(self, source: str, flags: list[str]) -> None:
        """For a build whose real commands are not known."""
        recipe = f"{self.folder}/config.status"
        self._add_compile(f"{source}.o", source, language_of(source), command_line(flags), recipe, self.folder)

    def assume_link(self, words: list[str], language: str) -> None:
        """One link of all that is compiled."""
        line = self._toolchain.parse([words[0], *self.compiles, "-o", "the build", *words[1:]], self.folder)
        self.links.append(LinkStep(line, language, f"{self.folder}/a.out", is_assumed=True))

    def _add_statement(self, statement: ninja.Statement, recipe: str) -> None:
        language = statement.rule.partition("_")[0]
        language = _LANGUAGES.get(language, language)
        if "_PREPROCESS" in statement.rule and statement.inputs:
            self._preprocessed[statement.output] = statement.inputs[0]
        elif "_COMPILER" in statement.rule and statement.inputs:
            source, flags = (
                self._preprocessed.get(statement.inputs[0], statement.inputs[0]),
                statement.joined(*_COMPILE_FLAGS),
            )
            self._add_compile(statement.output, source, language, flags, recipe, self.folder)
        elif "STATIC_" in statement.rule:
            self._add_archive(statement.output, statement.inputs, self.folder)
        elif "_LINKER" in statement.rule:
            before, after = (lenient_words(statement.joined(*names)) for names in (_LINK_FLAGS, _LINK_LIBRARIES))
            shared = ["-shared"] if re.search("_(SHARED|MODULE)_LIBRARY", statement.rule) else []
            words = [self._compiler(language), *shared, *before, *statement.inputs, "-o", statement.output, *after]
            self._add_link(words, language, self.folder)

    def _add_link_command(self, words: list[str], cwd: str) -> None:
        if driver_of(words):
            languages = (name for name in _LANGUAGES.values() if self._compiler(name) == words[0])
            self._add_link(words, next(languages, "CXX"), cwd)
        elif len(words) > 3 and words[2].endswith(".a"):
            self._add_archive(words[2], words[3:], cwd)

    def _add_compile(self, output: str, source: str, language: str, flags: str, recipe: str, cwd: str) -> None:
        if (key := (language, flags, cwd)) not in self._lines:  # a target's thousand files share one line
            self._lines[key] = self._toolchain.parse([self._compiler(language), *lenient_words(flags)], cwd)
        step = CompileStep(absolute(self.folder, source), self._lines[key], language, recipe)
        self.compiles[absolute(self.folder, output)] = step

    def _add_archive(self, output: str, objects: list[str], cwd: str) -> None:
        self.archives.setdefault(absolute(cwd, output), []).extend(absolute(cwd, path) for path in objects)

    def _add_link(self, words: list[str], language: str, cwd: str) -> None:
        line = self._toolchain.parse(words, cwd)
        self.links.append(LinkStep(line, language, absolute(cwd, line.output or "a.out")))

    def _compiler(self, language: str) -> str:
        return self._compilers.get(language) or "cc"


def language_of(source: str) -> str:
    suffix = source.rpartition(".")[2]
    if suffix.startswith(("f", "F")):  # .f, .f90, .F03, .for
        return "Fortran"
    return {"c": "C", "cu": "CUDA"}.get(suffix, "CXX")
