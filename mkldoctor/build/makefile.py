"""Read a config.mk together with the Makefile that includes it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.build.facts import BuildFact
from mkldoctor.build.link_facts import MAX_COMPILATIONS, Compilation, LinkFacts, LinkProblems, SymbolNeed
from mkldoctor.build.model import Build, BuildSetting, Link
from mkldoctor.build.sdks import SdkFinder, family_of_header
from mkldoctor.build.settings import SWITCH, shell_settings
from mkldoctor.build.source_scan import SourceScanner
from mkldoctor.build.symbol_needs import is_supplied, needs_by_family, usable
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.decoding import encoding_of, is_wide
from mkldoctor.errors import InputError
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import CommandLine, driver_of, lenient_words
from mkldoctor.formats.make_variables import UNKNOWN, MakeVariables
from mkldoctor.formats.makefile import Assignment, Makefile
from mkldoctor.target import Target
from mkldoctor.text import listed

# What MXNet's Makefile does with a config.mk, for one that is found alone.
_MXNET = """
ifeq ($(USE_BLAS), mkl)
ifeq ($(USE_INTEL_PATH), NONE)
INTEL = /opt/intel
else
INTEL = $(USE_INTEL_PATH)
endif
BLAS = -I$(INTEL)/mkl/include -I$(INTEL)/include -L$(INTEL)/mkl/lib/intel64 -L$(INTEL)/lib -lmkl_rt
else
BLAS = -l$(USE_BLAS)
endif
libmxnet.so: ; $(CXX) $(CFLAGS) $(ADD_CFLAGS) -shared -o libmxnet.so $(LDFLAGS) $(ADD_LDFLAGS) $(BLAS)
"""
_MAY_NAME_MKL = re.compile(
    rf"(?i){UNKNOWN}([^\s{UNKNOWN}]*((-l|lib)mkl(?!dnn)|mkl[_-]|blas)|shell_(?!pkg-config|uname|pwd))"
)
_CONCERNS_MKL = re.compile(rf"-DUSE_MKL\b|mkl[_-]|{UNKNOWN}shell_(?!pkg-config)")
_COMPILE_FLAGS = ("ADD_CFLAGS", "CPPFLAGS", "CXXFLAGS", "CFLAGS")
_LINK_FLAGS = ("LDLIBS", "LIBS", "ADD_LDFLAGS", "LDFLAGS")


class MathUse(NamedTuple):
    """What some compilations ask of math libraries, whichever link takes their objects."""

    samples: list[Compilation]  # those that use a math library first
    absent_headers: list[tuple[str, str | None, CommandLine]]
    calls: list[tuple[str, CommandLine, list[str]]]  # each source with the functions that it is the first to call
    switched: CommandLine | None  # a line with MKL's switch, whose sources are not known
    fullest: CommandLine | None  # of the lines whose sources are not known, the one with the most -I


class MakeBuild:
    """Raises InputError if a Makefile cannot be read, or is past a limit."""

    def __init__(self, target: Target, path: str) -> None:
        self.unknown: list[Unknown] = []
        self._path, self._fs = path, target.fs
        self._toolchain, self._sdks = Toolchain(target), SdkFinder(target)
        self._scanner = SourceScanner(self._toolchain)
        self._folder, name = posixpath.split(path)
        self._words, self._compilations = limits.Budget(limits.MAKEFILE_WORDS), limits.Budget(limits.COMPILATIONS)
        self._make = Makefile(
            MakeVariables(path, {**target.variables, "CURDIR": self._folder}, self._is_file), self._read
        )
        tops = filter(self._is_file, ("GNUmakefile", "makefile", "Makefile"))
        self._make.include(next((file for file in tops if name in (self._read(file) or "")), name))
        self._make.include(name)
        self._commands = list(self._compiler_commands())
        if not self._commands and self._make.value("USE_BLAS"):
            self._make.include("", _MXNET)
            self._commands = list(self._compiler_commands())

    def facts(self) -> Iterator[BuildFact]:
        commands = self._commands
        self.unknown += self._absent_includes()
        if not commands:
            self.unknown.append(Unknown(self._path, "no compiler line in it could be worked out", True))
        every = [word for argv in commands for word in argv]
        if blind := next(filter(_MAY_NAME_MKL.search, every), None):
            if any(map(_CONCERNS_MKL.search, every)):
                what = blind.partition(UNKNOWN)[2].replace("_", " ").strip()
                self.unknown.append(Unknown(self._path, f"its flags depend on `{what}`, which only make can work out"))
            return
        lines = [self._toolchain.parse([w for w in argv if UNKNOWN not in w], self._folder) for argv in commands]
        compiles = [Compilation(line, line.sources or self._sources) for line in lines if not line.links]
        links = [self._toolchain.link(line) for line in lines if line.links]
        build, shared = self._build(), None
        # The objects of a link are seldom known, so those without a BLAS are taken for a project's small tools.
        for link in [link for link in links if link.of_family("mkl", "blas")] or links:
            if link.line.sources or not compiles:
                use = self._math_use([Compilation(link.line, link.line.sources)])
            else:
                use = shared = shared or self._math_use(compiles)
            link_facts = LinkFacts(self._toolchain, self._sdks, build, link, use.samples, scanner=self._scanner)
            yield from link_facts.facts(self._problems(link, use))
        self.unknown += self._toolchain.unread.values()

    def _math_use(self, compilations: list[Compilation]) -> MathUse:
        self._compilations.spend(sum(len(compilation.sources) for compilation in compilations), self._path)
        sources = SourceScanner(self._toolchain)
        absent, first_calls = [], []
        users: dict[int, Compilation] = {}
        called: set[str] = set()
        for number, (line, files) in enumerate(compilations):
            for source in files:
                headers, calls = sources.scan(source, line, follow=True)
                absent += self._absent(line, headers)
                if headers or calls:
                    users[number] = compilations[number]
                if not called.issuperset(calls):
                    first_calls.append((source, line, [call for call in calls if call not in called]))
                    called.update(calls)
        samples = [*users.values(), *(other for number, other in enumerate(compilations) if number not in users)]
        blind = [line for line, files in compilations if not files]
        switched = next((line for line in blind if SWITCH in line.macros), None)
        fullest = max(blind, key=lambda line: len(line.include_folders), default=None)
        return MathUse(samples[:MAX_COMPILATIONS], absent[:1], first_calls, switched, fullest)

    def _problems(self, link: Link, use: MathUse) -> LinkProblems:
        unfound = [library for library in link.of_family("mkl") if not library.path and "mklml" not in library.stem]
        problems = LinkProblems(list(use.absent_headers), unfound)
        in_reach = usable(self._toolchain, link)
        for source, line, calls in use.calls:
            lacking = [call for call in calls if not is_supplied(self._toolchain, in_reach, call)]
            problems.needs += needs_by_family(lacking, source, line, is_compiled=False)
        # Where the sources are not known, the flags must tell. Some lines compile parts that have no use for MKL.
        if not link.has_family("mkl"):
            if use.switched:
                problems.needs.append(SymbolNeed((), "mkl", "", use.switched, False))
        elif use.fullest and self._make.value("USE_BLAS") == "mkl":
            problems.headers += self._absent(use.fullest, {"mkl_cblas.h": None})
        return problems

    def _absent_includes(self) -> Iterator[Unknown]:
        """Dependency files hold no flags."""
        absent = [name for name in self._make.absent if UNKNOWN not in name and not name.endswith(".d")]
        if absent:
            yield Unknown(self._path, f"it includes {listed(absent)}, which cannot be found and may set flags")

    def _absent(
        self, line: CommandLine, headers: Mapping[str, str | None]
    ) -> list[tuple[str, str | None, CommandLine]]:
        ours = {header: file for header, file in headers.items() if family_of_header(header) == "mkl"}
        return [
            (header, file, line)
            for header, file in ours.items()
            if not self._toolchain.header_folder(line, header, file)
        ]

    def _compiler_commands(self) -> Iterator[list[str]]:
        for target, prerequisites, commands in self._make.rules:
            inputs = self._words_of(prerequisites, str.split)
            automatic = {"@": self._make.expand(target), "^": " ".join(inputs), "<": "".join(inputs[:1])}
            for command in commands:
                argv = [word for word in self._words_of(command, _command_words, automatic) if "%" not in word]
                if driver_of(argv):
                    yield argv
        has_rule_for_objects = any(
            any(rule.commands) and rule.target.strip().endswith(".o") for rule in self._make.rules
        )
        if not has_rule_for_objects and self._sources:
            flags = "$(CPPFLAGS) $(CFLAGS)" if self._sources[0].endswith(".c") else "$(CPPFLAGS) $(CXXFLAGS)"
            yield ["cc", *self._words_of(flags, lenient_words), "-c", *self._sources]

    def _words_of(
        self, text: str, split: Callable[[str], list[str]], automatic: Mapping[str, str] | None = None
    ) -> list[str]:
        expanded = self._make.expand(text, automatic)
        self._words.spend(len(expanded.split(None, limits.MAKEFILE_WORDS.most)), self._path)
        return split(expanded)

    @cached_property
    def _sources(self) -> list[str]:
        """Those of the objects that the rules name."""
        names = dict.fromkeys(
            name for rule in self._make.rules for name in self._make.expand(rule.prerequisites).split()
        )
        stems = [absolute(self._folder, name[:-2]) for name in names if name.endswith(".o") and UNKNOWN not in name]
        return [path for base in stems for suffix in (".c", ".cc", ".cpp") if self._fs.is_file(path := base + suffix)]

    def _build(self) -> Build:
        settings = [
            BuildSetting(
                assignment.name,
                self._value(assignment),
                "make",
                absolute(self._folder, assignment.file),
                assignment.lines,
                assignment.head,
            )
            for assignment in self._make.assignments
            if assignment.file
        ]
        last = {setting.name: setting for setting in sorted(settings, key=lambda holder: holder.path == self._path)}
        used = "".join(self._make.texts.values())

        def place_for(names: tuple[str, ...]) -> BuildSetting | None:
            name = next((name for name in names if f"$({name})" in used), None)
            return last.get(name, BuildSetting(name, "", "make", self._path, None, f"{name} +=")) if name else None

        setup = self._sdks.describer.setup
        every = (*shell_settings(setup.variables), *settings)
        return Build(setup, every, (), place_for(_COMPILE_FLAGS), place_for(_LINK_FLAGS))

    def _value(self, assignment: Assignment) -> str:
        """Flags stay as written, since a fix edits them; a folder is worked out, since a fix replaces it."""
        is_own = absolute(self._folder, assignment.file) == self._path  # what the Makefile derives is not for editing
        is_folder = is_own and re.search("ROOT|PATH|DIR|HOME", assignment.name)
        return self._make.expand(assignment.value) if is_folder else assignment.value

    def _is_file(self, name: str) -> bool:
        return self._fs.is_file(absolute(self._folder, name))

    def _read(self, name: str) -> str | None:
        path = absolute(self._folder, name)
        if (text := self._fs.text_if_any(path, limits.MAKEFILE_TEXT)) is None:
            return None
        if is_wide(head := self._fs.read(path, 0, 4096)):
            raise InputError(path, f"make cannot read {encoding_of(head)[:6].upper()}; save it as UTF-8")
        if "\0" in text:
            raise InputError(path, "not text: it holds a NUL byte")
        return text


def _command_words(command: str) -> list[str]:
    return lenient_words(command.lstrip("@-+ "))
