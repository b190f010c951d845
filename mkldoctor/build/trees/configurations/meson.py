"""A tree that Meson configured."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress

from mkldoctor.actions.builds import SetUpMeson
from mkldoctor.build.configure_facts import FailedSearch
from mkldoctor.build.model import BuildSetting
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.trees.configurations.base import Configuration
from mkldoctor.build.trees.configure_tests import NAMES_A_BLAS
from mkldoctor.build.trees.steps import BuildSteps
from mkldoctor.formats import ninja
from mkldoctor.formats.configure_logs import ConfigureTest
from mkldoctor.formats.configure_logs.meson import parse_meson_log
from mkldoctor.formats.flags import lenient_words
from mkldoctor.target import Target
from mkldoctor.text import command_line

_PREFIXES = {"C": "c", "CXX": "cpp", "Fortran": "fortran"}  # of a language's options
_MATTERS = re.compile(r"(?i)[^.]*(_args|blas|lapack|mkl|libraries).*|pkg_config_path")
_OWN_MESON = re.compile(r"""^meson *= *['"](.+\.py)['"]""", re.M)  # in pyproject.toml, for meson-python


class MesonConfiguration(Configuration):
    tool = "meson"

    def __init__(self, target: Target, folder: str) -> None:
        super().__init__(target, folder)
        self._log = parse_meson_log(self._read(f"{folder}/meson-logs/meson-log.txt"))
        self._compilers = {name.replace("++", "XX"): compiler for name, compiler in self._log.compilers.items()}
        self._ninja = self._read(f"{folder}/build.ninja")
        self.error = self._log.error
        self.has_finished = bool(self._ninja) and not self.error
        self.settings = [BuildSetting(*option, "meson", folder) for option in self._options().items()]

    def read_steps(self, toolchain: Toolchain) -> BuildSteps:
        commands = {language: ninja.command_of(self._ninja, f"{name}_COMPILER") for language, name in _PREFIXES.items()}
        compilers = {language: command.partition(" $")[0].rpartition(" ")[2] for language, command in commands.items()}
        steps = BuildSteps(toolchain, self.folder, compilers, self._read)
        steps.read_ninja()
        return steps

    def flag_settings(self, compiled: str, linked: str) -> tuple[BuildSetting | None, BuildSetting | None]:
        return (
            self._setting(BuildSetting(f"{_PREFIXES.get(compiled, 'c')}_args", "", "meson", self.folder)),
            self._setting(BuildSetting(f"{_PREFIXES.get(linked, 'c')}_link_args", "", "meson", self.folder)),
        )

    def command(self) -> SetUpMeson | None:
        """A first run that fails keeps nothing, so its options and variables are given again."""
        log = self._log
        if not log.source_folder:
            return None
        if self._fs.is_file(f"{self.folder}/meson-private/coredata.dat"):
            return SetUpMeson(self._program(), self.folder, source=log.source_folder, arguments=("--reconfigure",))
        lost = [f"{name}={value}" for name, value in log.variables.items() if self._target.variables.get(name) != value]
        program = ("env", *lost, *self._program()) if lost else self._program()
        return SetUpMeson(program, self.folder, source=log.source_folder, arguments=tuple(log.arguments))

    def tests(self) -> Sequence[ConfigureTest]:
        """Where a library was not found, that is the cause, and the tests only show how it was sought."""
        return () if self.failed_search() else self._log.tests

    def failed_search(self) -> FailedSearch | None:
        log = self._log
        packages = tuple(filter(NAMES_A_BLAS.search, log.missing_packages))
        libraries = tuple(f"lib{name}" for name in log.missing_libraries if NAMES_A_BLAS.search(name))
        if not (packages or libraries):
            return None
        kinds = {language: compiler.kind for language, compiler in self._compilers.items()}
        return FailedSearch(
            libraries=libraries,
            packages=packages,
            languages=tuple(kinds),
            by_gcc="gcc" in kinds.values(),
            by_gfortran=kinds.get("Fortran") == "gcc",
            uses_openmp=any(name.lower() == "openmp" for name in log.found),
        )

    def has_found_blas(self) -> bool:
        return any(map(NAMES_A_BLAS.search, self._log.found))

    def _options(self) -> dict[str, str]:
        """Those of the last run that finished, then those of the last run."""
        variables, options = self._log.variables, {}
        if "PKG_CONFIG_PATH" in variables:
            options["pkg_config_path"] = variables["PKG_CONFIG_PATH"].replace(":", ",")
        for language in self._compilers:
            prefix, variable = _PREFIXES[language], f"{language.replace('Fortran', 'F')}FLAGS"
            options[f"{prefix}_args"] = " ".join(filter(None, map(variables.get, (variable, "CPPFLAGS"))))
            options[f"{prefix}_link_args"] = variables.get("LDFLAGS", "")
        given = (word[2:].partition("=") for word in self._log.arguments if word.startswith("-D"))
        options |= {name: value for name, _, value in given}
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            recorded = json.loads(self._read(f"{self.folder}/meson-info/intro-buildoptions.json"))
            kept = {option["name"]: _spelled(option["name"], option["value"]) for option in recorded}
            options = options | kept if self.has_finished else kept | options
        return {name: value for name, value in options.items() if _MATTERS.fullmatch(name)}

    def _program(self) -> tuple[str, ...]:
        """The Meson that made the tree, which may be one that the project brings along."""
        if command := ninja.command_of(self._ninja, "REGENERATE_BUILD").partition(" --internal")[0]:
            program = tuple(lenient_words(command))
        elif own := _OWN_MESON.search(self._fs.text(f"{self._log.source_folder}/pyproject.toml")):
            program = (self._log.python, f"{self._log.source_folder}/{own[1]}")
        else:
            program = (f"{posixpath.dirname(self._log.python)}/meson",)
        on_path = self._target.which("meson")
        is_on_path = on_path and self._fs.resolved(on_path) == self._fs.resolved(program[-1])
        return program if self._fs.is_file(program[-1]) and not is_on_path else ("meson",)


def _spelled(name: str, value: object) -> str:
    """As it is written after -D."""
    if isinstance(value, list):
        return command_line(value) if name.endswith("_args") else ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
