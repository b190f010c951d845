"""Read a build tree: its settings and its commands. Nothing in it is run."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from mkldoctor import limits
from mkldoctor.atlas import mkl
from mkldoctor.build.facts import BuildFact, IgnoredOptions, MklNotConfigured
from mkldoctor.build.model import Build, BuildSetting, Link
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.build.settings import asks_for_mkl, shell_settings
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.tree_scan import TreeScan
from mkldoctor.build.tree_steps import BuildSteps
from mkldoctor.errors import InputError
from mkldoctor.finding import Unknown
from mkldoctor.formats.cmake_cache import parse_cache
from mkldoctor.target import Target
from mkldoctor.text import command_line

_MATTERS = re.compile(
    r"(?i)(?!FIND_|\w*_(LIB_DEPENDS|SOURCE_DIR|BINARY_DIR)$)(?=\w*$).*(FLAGS|LIBRAR|MKL|DNN|BLA|LAPACK|INTEL).*"
)
_UNFOUND_MKL = re.compile(r"(?i)mkl\w{0,200}-NOTFOUND$")
_SOUGHT = {
    r"MKLINC|MKL_INCLUDE(_DIRS?)?": "include",
    r"MKL_DIR": "config",
    r"MKLLIB|MKL_(RT_)?LIBRARY": mkl.RT,
    r"(?:BLAS|LAPACK)_(mkl_(?:rt|core|sequential|\w+_thread|\w+_i?lp64))_LIBRARY": r"lib\1",
}


class BuildTree:
    def __init__(self, target: Target, folder: str) -> None:
        self.folder = folder
        self.unknown: list[Unknown] = []
        self._target, self._fs, self._sdks = target, target.fs, SdkFinder(target)
        self._made_in = folder
        self._cache = self._read_cache()
        self._toolchain = Toolchain(target, self._implicit("INCLUDE"), self._implicit("LINK"))
        self._is_refused = False
        try:
            self.steps = self._read_steps()
        except InputError as error:  # some of the commands would give a wrong verdict
            self.unknown.append(Unknown(error.subject, error.reason, named=True))
            self.steps, self._is_refused = BuildSteps(self._toolchain, folder, self._cache, self._read), True
        self._settings = (*shell_settings(target.variables), *self._own_settings())

    def facts(self) -> Iterator[BuildFact]:
        if self._is_refused:
            return
        scan = TreeScan(self._toolchain, self._sdks, self.steps, self._build)
        spoilt = next((link for link in scan.links if any(map(_UNFOUND_MKL.search, link.line.argv))), None)
        if spoilt and (unconfigured := self._unconfigured(spoilt)):
            yield unconfigured
        elif self.steps.compiles or self.steps.links:
            yield from scan.facts()
            yield from self._ignored_options(scan)
            self.unknown += self._toolchain.unread.values()
        elif unconfigured := self._unconfigured():
            yield unconfigured
        else:
            self.unknown.append(Unknown(self.folder, "it holds no build commands: configuring did not finish", True))

    def fresh_outputs(self) -> list[str]:
        """What was linked since the tree was last configured."""
        built = [step.output for step in self.steps.links if self._fs.is_file(step.output)]
        recipes = filter(self._fs.exists, {step.recipe for step in self.steps.compiles.values()})
        configured = max((self._fs.stat(path).st_mtime for path in recipes), default=0)
        return [path for path in built if self._fs.stat(path).st_mtime >= configured]

    def _build(self, compiled: str, linked: str) -> Build:
        """`compiled` and `linked` are the languages whose flags a fix would add to."""
        if self._cache:
            names = f"CMAKE_{compiled}_FLAGS", f"CMAKE_{linked}_STANDARD_LIBRARIES"
        else:
            names = (
                f"{compiled}_args".lower().replace("cxx", "cpp"),
                f"{linked}_link_args".lower().replace("cxx", "cpp"),
            )
        by_name = {setting.name: setting for setting in self._settings if setting.tool != "shell"}
        blank = {name: BuildSetting(name, "", "cmake", self.folder) for name in names if self._cache}
        return Build(self._sdks.describer.setup, self._settings, (), *map((blank | by_name).get, names))

    def _read(self, path: str) -> str:
        """A tree that was moved still names its old place."""
        text = self._fs.text_if_any(path, limits.GENERATED_FILE) or ""
        if self._made_in == self.folder:
            return text
        return re.sub(re.escape(self._made_in) + r"(?![\w.-])", lambda _: self.folder, text)

    def _read_cache(self) -> dict[str, str]:
        path = f"{self.folder}/CMakeCache.txt"
        cache = parse_cache(self._fs.text(path))
        made_in = cache.get("CMAKE_CACHEFILE_DIR")
        if not made_in and self._fs.exists(path):
            reason = self._fs.why_unreadable(path) or "cut short"
            self.unknown.append(Unknown(path, f"{reason}, so some settings are unknown"))
        elif made_in and self._sdks.describer.real(made_in) != self._sdks.describer.real(self.folder):
            reason = f"it was configured in {made_in}, and CMake will change it only there"
            self.unknown.append(Unknown(self.folder, reason))
            self._made_in = made_in
        elif made_in:
            self._made_in = made_in  # the same folder, perhaps through a link
        return cache

    def _implicit(self, kind: str) -> list[str]:
        texts = map(self._fs.text, self._fs.glob(self.folder, "CMakeFiles/[0-9]*/CMake*Compiler.cmake"))
        lists = (found for text in texts for found in re.findall(rf'_IMPLICIT_{kind}_DIRECTORIES "(.*)"', text))
        return list(dict.fromkeys(folder for found in lists for folder in found.split(";") if folder))

    def _read_steps(self) -> BuildSteps:
        steps = BuildSteps(self._toolchain, self.folder, self._cache, self._read)
        steps.read_ninja()
        steps.read_makefiles()
        if not steps.compiles and self._fs.exists(database := f"{self.folder}/compile_commands.json"):
            try:
                steps.read_compile_commands()
                self.unknown.append(Unknown(database, "it has no link lines, so only compiling was checked"))
            except ValueError:
                self.unknown.append(Unknown(database, "not a whole compilation database"))
        return steps

    def _own_settings(self) -> list[BuildSetting]:
        found = [
            BuildSetting(*entry, "cmake", self.folder) for entry in self._cache.items() if _MATTERS.fullmatch(entry[0])
        ]
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            for option in json.loads(self._fs.text(f"{self.folder}/meson-info/intro-buildoptions.json")):
                if option["name"].endswith("_args"):
                    found.append(BuildSetting(option["name"], command_line(option["value"]), "meson", self.folder))
        return found

    def _unconfigured(self, link: Link | None = None) -> MklNotConfigured | None:
        entries = {
            setting: match.expand(wanted)
            for setting in self._settings
            for pattern, wanted in _SOUGHT.items()
            if setting.value.endswith("NOTFOUND") and (match := re.fullmatch(pattern, setting.name))
        }
        asked_by = next(filter(asks_for_mkl, self._settings), None)
        # FindBLAS tries MKL among many, and leaves its NOTFOUND entries behind whichever it takes.
        if not (entries and (asked_by or link or not any(name.startswith("BLAS_") for name in self._cache))):
            return None
        given = [setting for setting in self._settings if setting.name == "MKLINC" and setting.tool == "cmake"]
        entries |= {setting: "include" for setting in given if not self._fs.is_file(f"{setting.value}/mkl_cblas.h")}
        sdks = self._sdks.everywhere([mkl.RT], [setting.value for setting in given if setting.value.startswith("/")])
        return MklNotConfigured(self._build("CXX", "CXX"), asked_by, entries, tuple(sdks), link)

    def _ignored_options(self, scan: TreeScan) -> Iterator[IgnoredOptions]:
        asked = [setting for setting in self._settings if asks_for_mkl(setting) and re.search("BLA", setting.name)]
        others = [library for link in scan.links for library in link.of_family("blas") if library.stem != "libblas"]
        if asked and others and not any(link.has_family("mkl") for link in scan.links):
            options = {setting.name: setting.value for setting in asked}
            yield IgnoredOptions(self._build("CXX", "CXX"), options, tuple(asked), self.folder, others[0])
