"""meson-logs/meson-log.txt."""

from __future__ import annotations

import re
from typing import NamedTuple

from mkldoctor.formats.configure_logs import MAX_OUTPUT_LINES, ConfigureTest
from mkldoctor.formats.flags import lenient_words

FIRST_WORDS = "Build started at "

_LOOKUP = re.compile(
    r"^(?:\S+\| )?(?:Run-time dependency|Dependency|(Library)) (\S+)(?: for \w+)? found: (YES|NO)", re.M
)
_REQUIRED_LIBRARY = re.compile(r"ERROR: \S+ (?:shared|static)[\w ]* library '(\S+)' not found")
_NOT_IN_PKG_CONFIG = re.compile(r"^Called: `.* --modversion (\S+)` -> [1-9]", re.M)
_TEST = re.compile(r"^Command line: `(.*)` -> (\d+)\n((?:(?!-{11}$).*\n)*)", re.M)
_ERROR = re.compile(r"^(?:\S+:\d+:\d+: )?ERROR: (?:Problem encountered: )?(.*)", re.M)
_VARIABLE = re.compile(r"^Using '(\w+)' from environment with value: '(.*)'$", re.M)
_COMPILER = re.compile(r"^(C|C\+\+|Fortran) compiler for the host machine: (.*?) \((\S+)", re.M)


class MesonCompiler(NamedTuple):
    command: str
    kind: str  # gcc, clang, intel-llvm


class MesonLog(NamedTuple):
    python: str  # the one that ran Meson
    source_folder: str
    build_folder: str
    arguments: list[str]  # the options that were given
    variables: dict[str, str]  # those of the shell that Meson took in
    compilers: dict[str, MesonCompiler]  # by language: C, C++ or Fortran
    found: list[str]  # dependencies and libraries
    missing_packages: list[str]  # by the names that pkg-config was asked for
    missing_libraries: list[str]  # without `lib`
    tests: list[ConfigureTest]
    error: str | None


def parse_meson_log(text: str) -> MesonLog:
    def field(name: str) -> str:
        found = re.search(rf"^{name}: (.*)", text, re.M)
        return found[1] if found else ""

    lookups = _LOOKUP.findall(text)
    packages = [name for is_library, name, answer in lookups if answer == "NO" and not is_library]
    libraries = [name for is_library, name, answer in lookups if answer == "NO" and is_library]
    libraries += _REQUIRED_LIBRARY.findall(text)
    errors = _ERROR.findall(text)
    return MesonLog(
        field("Main binary"),
        field("Source dir"),
        field("Build dir"),
        lenient_words(field("Build Options")),
        dict(_VARIABLE.findall(text)),
        {language: MesonCompiler(command, kind) for language, command, kind in _COMPILER.findall(text)},
        [name for _, name, answer in lookups if answer == "YES"],
        list(dict.fromkeys([*_NOT_IN_PKG_CONFIG.findall(text), *packages])),
        libraries,
        [
            ConfigureTest(command, status == "0", tuple(output.split("\n", MAX_OUTPUT_LINES)[:-1]))
            for command, status, output in _TEST.findall(text)
        ],
        errors[-1] if errors else None,
    )
