"""Read a config.mk together with the Makefile that includes it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from mkldoctor.build.facts import BuildFact
from mkldoctor.build.link_facts import Compilation, LinkFacts, LinkProblems, SymbolNeed
from mkldoctor.build.model import Build, BuildSetting, Link
from mkldoctor.build.sdks import SdkFinder, family_of_header
from mkldoctor.build.settings import SWITCH, shell_settings
from mkldoctor.build.source_scan import SourceScanner
from mkldoctor.build.symbol_needs import is_supplied, needs_by_family, usable
from mkldoctor.build.toolchain import Toolchain, absolute
from mkldoctor.finding import Unknown
from mkldoctor.formats.flags import CommandLine, driver_of, lenient_words
from mkldoctor.formats.makefile import UNKNOWN, Assignment, Makefile
from mkldoctor.target import Target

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
_MAY_NAME_MKL = re.compile(rf"(?i){UNKNOWN}(\S*((-l|lib)mkl(?!dnn)|mkl[_-]|blas)|shell_(?!pkg-config|uname|pwd))")
_CONCERNS_MKL = re.compile(rf"-DUSE_MKL\b|mkl[_-]|{UNKNOWN}shell_(?!pkg-config)")
_COMPILE_FLAGS = ("ADD_CFLAGS", "CPPFLAGS", "CXXFLAGS", "CFLAGS")
_LINK_FLAGS = ("LDLIBS", "LIBS", "ADD_LDFLAGS", "LDFLAGS")


class MakeBuild:
    def __init__(self, target: Target, path: str) -> None:
        self.unknown: list[Unknown] = []
        self._path, self._fs = path, target.fs
        self._toolchain, self._sdks = Toolchain(target), SdkFinder(target)
        self._folder, name = posixpath.split(path)
        self._make = Makefile({**target.variables, "CURDIR": self._folder}, self._read)
        top = next((file for file in ("GNUmakefile", "makefile", "Makefile") if name in self._read(file)), name)
        self._make.include(top)
        self._make.include(name)
        if not any(self._commands()):
            self._make.include("", _MXNET if self._make.value("USE_BLAS") else "")

    def facts(self) -> Iterator[BuildFact]:
        commands = list(self._commands())
        if not commands:
            self.unknown.append(Unknown(self._path, "no compiler line in it could be worked out", True))
        every = [word for argv in commands for word in argv]
        if blind := next(filter(_MAY_NAME_MKL.search, every), None):
            if any(map(_CONCERNS_MKL.search, every)):
                what = blind.partition(UNKNOWN)[2].replace("_", " ").strip()
                self.unknown.append(Unknown(self._path, f"its flags depend on `{what}`, which only make can work out"))
            return
        lines = [self._toolchain.parse([w for w in argv if UNKNOWN not in w], self._folder) for argv in commands]
        compiles = [Compilation(line, line.sources or self._sources()) for line in lines if not line.links]
        links = [self._toolchain.link(line) for line in lines if line.links]
        # The objects of a link are seldom known, so those without a BLAS are taken for a project's small tools.
        for link in [link for link in links if link.of_family("mkl", "blas")] or links:
            own = [Compilation(link.line, link.line.sources)] if link.line.sources or not compiles else compiles
            yield from LinkFacts(self._toolchain, self._sdks, self._build(), link, own).facts(self._problems(link, own))

    def _problems(self, link: Link, compilations: list[Compilation]) -> LinkProblems:
        problems = LinkProblems(
            libraries=[library for library in link.of_family("mkl") if not library.path and "mklml" not in library.stem]
        )
        sources = SourceScanner(self._toolchain)
        for line, files in compilations:
            for source in files:
                headers, calls = sources.scan(source, line, follow=True)
                problems.headers += self._absent(line, headers)
                lacking = [
                    call for call in calls if not is_supplied(self._toolchain, usable(self._toolchain, link), call)
                ]
                problems.needs += needs_by_family(lacking, source, line, is_compiled=False)
        # Where the sources are not known, the flags must tell. Some lines compile parts that have no use for MKL.
        lines = [line for line, files in compilations if not files]
        if not link.has_family("mkl"):
            problems.needs += [SymbolNeed((), "mkl", "", line, False) for line in lines if SWITCH in line.macros][:1]
        elif lines and self._make.value("USE_BLAS") == "mkl":
            fullest = max(lines, key=lambda line: len(line.include_folders))
            problems.headers += self._absent(fullest, {"mkl_cblas.h": None})
        return problems

    def _absent(
        self, line: CommandLine, headers: Mapping[str, str | None]
    ) -> list[tuple[str, str | None, CommandLine]]:
        ours = {header: file for header, file in headers.items() if family_of_header(header) == "mkl"}
        return [
            (header, file, line)
            for header, file in ours.items()
            if not self._toolchain.header_folder(line, header, file)
        ]

    def _commands(self) -> Iterator[list[str]]:
        for target, prerequisites, command in self._make.recipes:
            inputs = self._make.expand(prerequisites).split()
            automatic = {"$@": self._make.expand(target), "$^": " ".join(inputs), "$<": "".join(inputs[:1])}
            for reference, value in automatic.items():
                command = command.replace(reference, value)
            argv = [word for word in lenient_words(self._make.expand(command).lstrip("@-+ ")) if "%" not in word]
            if driver_of(argv):
                yield argv
        if implicit := [source for source in self._sources() if not self._has_rule_for_objects()]:
            flags = self._make.expand(
                "$(CPPFLAGS) $(CFLAGS)" if implicit[0].endswith(".c") else "$(CPPFLAGS) $(CXXFLAGS)"
            )
            yield ["cc", *lenient_words(flags), "-c", *implicit]

    def _has_rule_for_objects(self) -> bool:
        return any(recipe.command and recipe.target.strip().endswith(".o") for recipe in self._make.recipes)

    def _sources(self) -> list[str]:
        """Those of the objects that the rules name."""
        names = (name for recipe in self._make.recipes for name in self._make.expand(recipe.prerequisites).split())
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
        used = "".join(map(self._read, self._make.files))
        if "" in self._make.files:
            used += _MXNET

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

    def _read(self, name: str) -> str:
        return self._fs.text(absolute(self._folder, name))
