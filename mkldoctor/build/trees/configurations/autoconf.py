"""A tree that a configure script of autoconf's made.

Its Makefiles compute their commands, so one link line is put together from the variables that configure gave them.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from mkldoctor.actions.builds import RunConfigure
from mkldoctor.build.configure_facts import FailedSearch
from mkldoctor.build.model import BuildSetting
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.build.trees.configurations.base import Configuration
from mkldoctor.build.trees.configure_tests import NAMES_A_BLAS
from mkldoctor.build.trees.steps import BuildSteps, language_of
from mkldoctor.formats.configure_logs import ConfigureTest
from mkldoctor.formats.configure_logs.autoconf import parse_config_log
from mkldoctor.formats.flags import SOURCE, lenient_words
from mkldoctor.target import Target

# For each language, the variables of its compiler and flags. The first that has sources and a compiler links.
_LANGUAGES = {
    "CXX": (("CXX", "CXXFLAGS"),),
    "Fortran": (("FC", "FCFLAGS"), ("F77", "FFLAGS")),
    "C": (("CC", "CFLAGS"),),
}
_BLAS_OPTION = re.compile(r"--with-blas(-libs?|-lflags)?(?==|\[=)")
_STARTS_AN_ARGUMENT = re.compile(r"--|\w+=")


class AutoconfConfiguration(Configuration):
    tool = "configure"

    def __init__(self, target: Target, folder: str) -> None:
        super().__init__(target, folder)
        self._log = parse_config_log(self._read(f"{folder}/config.log"))
        self._variables = self._log.variables
        self._script = self._log.command[0] if self._log.command else "./configure"
        self.error, self.has_finished = self._log.error, self._log.has_finished
        given = (argument.partition("=") for argument in self._arguments)
        self.settings = [BuildSetting(name, value, "configure", folder) for name, _, value in given if value]

    def read_steps(self, toolchain: Toolchain) -> BuildSteps:
        commands = {language: command for language in _LANGUAGES if (command := self._compiler(language))}
        steps = BuildSteps(toolchain, self.folder, {name: words[0] for name, words in commands.items()}, self._read)
        sources = [source for source in self._sources() if language_of(source) in commands]
        for source in sources:
            flags = self._words("CPPFLAGS", *self._named("CFLAGS"))
            steps.assume_compile(source, [*commands[language_of(source)][1:], *flags])
        languages = set(map(language_of, sources))
        linker = next((name for name in _LANGUAGES if name in languages), "C")
        libraries = self._words("LDFLAGS", *self._named("LDFLAGS"), *self._named("L(IBS?|FLAGS)"), "LIBS")
        steps.assume_link([*commands.get(linker, ["cc"]), *libraries], linker)
        return steps

    def flag_settings(self, compiled: str, linked: str) -> tuple[BuildSetting | None, BuildSetting | None]:
        return (
            self._setting(BuildSetting("CPPFLAGS", "", "configure", self.folder)),
            self._setting(BuildSetting("LIBS", "", "configure", self.folder)),
        )

    def command(self) -> RunConfigure:
        return RunConfigure((self._script,), self.folder, arguments=tuple(self._arguments))

    def tests(self) -> Sequence[ConfigureTest]:
        return self._log.tests

    def failed_search(self) -> FailedSearch | None:
        failed = (test.command for test in self._log.tests if not test.has_passed)
        names = (name for command in failed for name in re.findall(r" -l(\S+)", command) if NAMES_A_BLAS.search(name))
        if not (libraries := tuple(f"lib{name}" for name in dict.fromkeys(names))):
            return None
        is_gfortran = "yes" in map(self._variables.get, ("ac_cv_fc_compiler_gnu", "ac_cv_f77_compiler_gnu"))
        return FailedSearch(
            libraries=libraries,
            option=self._blas_option(),
            by_gcc=not any("clang" in self._variables.get(name, "") for name in ("CC", "CXX")),
            by_gfortran=is_gfortran,
            uses_openmp=any("-fopenmp" in value for value in self._variables.values()),
        )

    def has_stopped_for_blas(self) -> bool:
        last = self._log.tests[-1] if self.error and self._log.tests else None
        is_after_one = bool(last and not last.has_passed and any(map(NAMES_A_BLAS.search, last.output)))
        return is_after_one or super().has_stopped_for_blas()

    @cached_property
    def _arguments(self) -> list[str]:
        """With the variables that came from the shell, which the next run must have too."""
        arguments: list[str] = []
        for word in self._log.command[1:]:
            if arguments and "=" in arguments[-1] and not _STARTS_AN_ARGUMENT.match(word) and word != "-C":
                arguments[-1] += f" {word}"  # before autoconf 2.70, the log has no quotes
            elif word not in ("--no-create", "--no-recursion"):  # from `config.status --recheck`
                arguments.append(word)
        named = {argument.partition("=")[0] for argument in arguments}
        for key, value in self._variables.items():
            variable = re.fullmatch(r"ac_cv_env_(\w+)_value", key)
            if variable and value and variable[1] not in named and not variable[1].endswith("_alias"):
                arguments.append(f"{variable[1]}={value}")
        return arguments

    def _blas_option(self) -> BuildSetting:
        """Where this script takes the libraries of a BLAS."""
        option = _BLAS_OPTION.search(self._fs.text(absolute(self.folder, self._script)))
        fallback = "BLAS_LIBS" if "ac_cv_env_BLAS_LIBS_set" in self._variables else "LIBS"
        return self._setting(BuildSetting(option[0] if option else fallback, "", "configure", self.folder))

    def _compiler(self, language: str) -> list[str]:
        for compiler, flags in _LANGUAGES.get(language, ()):
            if self._variables.get(compiler):
                return self._words(compiler, flags, f"OPENMP_{flags}")
        return []

    def _named(self, ending: str) -> list[str]:
        """The variables such as BLAS_LIBS, with LAPACK's before the BLAS's that it calls."""
        pattern = re.compile(rf"(SCALAPACK|LAPACK|C?BLAS|MKL)_?{ending}")
        return sorted(filter(pattern.fullmatch, self._variables), key=lambda name: "LAPACK" not in name)

    def _words(self, *names: str) -> list[str]:
        return [word for name in names for word in lenient_words(self._variables.get(name, "")) if "$" not in word]

    def _sources(self) -> Iterator[str]:
        """Those that the Makefiles name. automake comments out what is switched off, but not in its lists to pack."""
        top = posixpath.dirname(absolute(self.folder, self._script))
        listed = re.search(r'^config_files="(.*)"', self._read(f"{self.folder}/config.status"), re.M)
        names = (entry.partition(":")[0] for entry in listed[1].split()) if listed else ("Makefile",)
        for name in (name for name in names if posixpath.basename(name).lower().endswith("makefile")):
            lines = self._read(f"{self.folder}/{name}").replace("\\\n", " ").splitlines()
            words = (word for line in lines if not re.match(r"#|\w*DIST", line) for word in line.split())
            paths = (absolute(top, posixpath.join(posixpath.dirname(name), word)) for word in dict.fromkeys(words))
            yield from (path for path in paths if SOURCE.search(path) and self._fs.is_file(path))
