"""A tree that CMake configured, or a folder with only a Ninja file or a compilation database."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from mkldoctor.atlas import mkl
from mkldoctor.build.configure_facts import FailedSearch
from mkldoctor.build.model import BuildSetting
from mkldoctor.build.settings import asks_for_blas, asks_for_mkl
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.build.trees.configurations.base import Configuration
from mkldoctor.build.trees.configure_tests import NAMES_A_BLAS
from mkldoctor.build.trees.steps import BuildSteps
from mkldoctor.finding import Unknown
from mkldoctor.formats.cmake_cache import is_true, parse_cache
from mkldoctor.formats.configure_logs import ConfigureTest
from mkldoctor.formats.configure_logs.cmake import logged_tests
from mkldoctor.target import Target

_MAX_FOLDERS = 300  # of the tree, in which to read the project's CMakeLists.txt
_MATTERS = re.compile(
    r"(?i)(?!FIND_|\w*_(LIB_DEPENDS|SOURCE_DIR|BINARY_DIR)$)(?=\w*$)"
    r".*(FLAGS|LIBRAR|MKL|DNN|BLA|LAPACK|INTEL|CMAKE_PREFIX_PATH).*"
)
# What an entry should name: `include`, `config`, or a library's stem.
_SOUGHT = {
    r"MKLINC|(MKL|C?BLAS|LAPACKE?|OpenBLAS)_INCLUDE(_DIRS?)?": "include",
    r"MKL_DIR": "config",
    r"MKLLIB|MKL_(RT_)?LIBRARY|mkl_rt(_LIBRARY)?": mkl.RT,
    r"MKL_CORE_LIBRARY": mkl.CORE,
    r"(?:BLAS|LAPACK)_(mkl_(?:rt|core|sequential|\w+_thread|\w+_i?lp64)|iomp5|openblas|blas|lapack)_LIBRARY": r"lib\1",
    r"(?i)openblas_lib(rary)?": "libopenblas",
    r"BLAS_LIBRARY": "libblas",
}
_REQUIRES_A_BLAS = re.compile(
    r"(?i)find_package\s*\(\s*(\w*BLAS|LAPACK|MKL)\b[^)]{0,200}REQUIRED|(FATAL|SEND)_ERROR[^)]{0,200}(BLAS|LAPACK|MKL)"
    r"|pkg_\w+\s*\([^)]{0,200}(REQUIRED[^)]{0,200}(blas|lapack|mkl)|(blas|lapack|mkl)[^)]{0,200}REQUIRED)"
)
_ASKS_PKG_CONFIG = re.compile(r"(?i)pkg_(?:check_modules|search_module)\s*\(\s*(\w+)([^)]{0,500})")


class CMakeConfiguration(Configuration):
    tool = "cmake"

    def __init__(self, target: Target, folder: str) -> None:
        super().__init__(target, folder)
        self._made_in = folder
        self._cache = self._read_cache()
        self.settings = [
            BuildSetting(*entry, "cmake", folder) for entry in self._cache.items() if _MATTERS.fullmatch(entry[0])
        ]
        found = re.match(r"\[([^]]*;[^]]*)\]", self._cache.get("FIND_PACKAGE_MESSAGE_DETAILS_BLAS", ""))
        if found and "BLAS_LIBRARIES" not in self._cache:
            self.settings.append(BuildSetting("BLAS_LIBRARIES", found[1], "cmake", folder, is_given=False))
        self.has_finished = self._has_generated()

    def toolchain(self) -> Toolchain:
        return Toolchain(self._target, self._implicit("INCLUDE"), self._implicit("LINK"))

    def read_steps(self, toolchain: Toolchain) -> BuildSteps:
        compilers = {name: self._cache.get(f"CMAKE_{name}_COMPILER", "") for name in ("C", "CXX", "Fortran", "CUDA")}
        steps = BuildSteps(toolchain, self.folder, compilers, self._read)
        steps.read_ninja()
        steps.read_makefiles()
        if not steps.compiles and self._fs.exists(database := f"{self.folder}/compile_commands.json"):
            try:
                steps.read_compile_commands()
                self.unknown.append(Unknown(database, "it has no link lines, so only compiling was checked"))
            except ValueError:
                self.unknown.append(Unknown(database, "not a whole compilation database"))
        return steps

    def flag_settings(self, compiled: str, linked: str) -> tuple[BuildSetting | None, BuildSetting | None]:
        if not self._cache:
            return None, None
        # Libraries belong at the end of a link, but CMake's test of the compiler takes nothing from there.
        is_for_the_test = self._compiler_failure and " -c " not in self._compiler_failure.command
        link_flags = "CMAKE_EXE_LINKER_FLAGS" if is_for_the_test else f"CMAKE_{linked}_STANDARD_LIBRARIES"
        return (
            self._setting(BuildSetting(f"CMAKE_{compiled}_FLAGS", "", "cmake", self.folder)),
            self._setting(BuildSetting(link_flags, "", "cmake", self.folder)),
        )

    def tests(self) -> Sequence[ConfigureTest]:
        """Only while the cache says that one with a BLAS failed, since the log outlives a cure."""
        if self._compiler_failure:
            return [self._compiler_failure]
        if self.has_found_blas() or all(self._blas_checks()):
            return ()
        return [test for test in self._logged_tests() if " -c " not in test.command]

    def failed_search(self) -> FailedSearch | None:
        entries = {
            setting: match.expand(wanted)
            for setting in self.settings
            for pattern, wanted in _SOUGHT.items()
            if setting.value.endswith("NOTFOUND") and (match := re.fullmatch(pattern, setting.name))
        }
        if self.has_found_blas():
            # Find modules try many, and leave the NOTFOUND entries of those that they pass over.
            is_mkl_lacking = any(map(asks_for_mkl, self.settings)) and not self.has_found_blas("mkl")
            entries = {
                entry: wanted
                for entry, wanted in entries.items()
                if is_mkl_lacking or (wanted == "include" and self.has_found_blas(_owner_of(entry)))
            }
        packages = () if entries or self.has_found_blas() else tuple(self._unfound_packages())
        if self._compiler_failure or not (entries or packages):
            return None
        for setting in self.settings:
            if setting.name == "MKLINC" and not self._fs.is_file(f"{setting.value}/mkl_cblas.h"):
                entries[setting] = "include"
        stems = (wanted for wanted in entries.values() if wanted.startswith("lib"))
        is_gcc = '_COMPILER_ID "GNU"' in self._compilers
        return FailedSearch(
            libraries=tuple(dict.fromkeys(stems)),
            packages=packages,
            entries=entries,
            found=tuple(self._found_libraries()),
            by_gcc=is_gcc,
            by_gfortran='CMAKE_Fortran_COMPILER_ID "GNU"' in self._compilers,
            uses_openmp="OpenMP_gomp_LIBRARY" in self._cache or bool(re.search(r"\(\s*OpenMP\b", self._project_text)),
        )

    def has_stopped_for_blas(self) -> bool:
        """CMake does not record its error, so this says only whether the want of a BLAS can stop the project."""
        if self._compiler_failure:
            return any(map(NAMES_A_BLAS.search, self._compiler_failure.output))
        is_asked_for = any(asks_for_mkl(setting) or asks_for_blas(setting) for setting in self.settings)
        may_require_one = not self._project_text.strip() or bool(_REQUIRES_A_BLAS.search(self._project_text))
        return is_asked_for or self.has_found_blas() or may_require_one

    def has_found_blas(self, name: str = "") -> bool:
        return any(name in path.rpartition("/")[2] for path in self._found_libraries())

    def _found_libraries(self) -> Iterator[str]:
        """FindBLAS's entries count only once one of its test programs has linked."""
        has_linked = any(self._blas_checks())
        for setting in self.settings:
            if has_linked or not re.fullmatch(r"(BLAS|LAPACK)_\w+_LIBRARY", setting.name):
                files = re.findall(r"(?:^|(?<=[; ]))/[^; ]*/lib[^/; ]+\.(?:a|so[.\d]*)(?=[; ]|$)", setting.value)
                yield from (path for path in files if NAMES_A_BLAS.search(path.rpartition("/")[2]))

    def _unfound_packages(self) -> Iterator[str]:
        """The cache says that a search with pkg-config failed, and only the project's text what was sought."""
        is_any_lost = any(name.endswith("_FOUND") and not value for name, value in self._cache.items())
        for prefix, words in _ASKS_PKG_CONFIG.findall(self._project_text) if is_any_lost else ():
            if self._cache.get(f"{prefix}_FOUND") == "":
                yield from filter(NAMES_A_BLAS.search, re.findall(r"(?<![^\s\"])[a-z][\w.+-]*", words))

    def _logged_tests(self) -> list[ConfigureTest]:
        logs = (f"{self.folder}/CMakeFiles/{name}" for name in ("CMakeError.log", "CMakeConfigureLog.yaml"))
        return [test for path in logs for test in logged_tests(self._read(path))]

    @cached_property
    def _compiler_failure(self) -> ConfigureTest | None:
        """CMake's first test program, if the flags that it was given broke even that."""
        for test in () if self.has_finished else self._logged_tests()[-1:]:
            tested = re.search(r"/test(\w+)Compiler\.", test.command)
            # The log outlives a cure, but CMake describes only a compiler that works.
            if tested and not test.has_passed and f"set(CMAKE_{tested[1]}_COMPILER " not in self._compilers:
                return test
        return None

    def _blas_checks(self) -> list[bool]:
        """Whether each of FindBLAS's test programs linked."""
        return [is_true(value) for name, value in self._cache.items() if re.fullmatch(r"BLAS_\w+_WORKS", name)]

    def _has_generated(self) -> bool:
        """A run that fails writes the cache, and leaves the build files of the run before."""
        if not self._cache:
            return True
        names = ("build.ninja", "CMakeFiles/Makefile.cmake")
        files = [path for name in names if self._fs.is_file(path := f"{self.folder}/{name}")]
        if not files or self._is_moved:
            return bool(files)
        return self._fs.stat(files[0]).st_mtime >= self._fs.stat(f"{self.folder}/CMakeCache.txt").st_mtime

    @cached_property
    def _project_text(self) -> str:
        """The lists of the folders that CMake entered, and the project's modules."""
        source = self._cache.get("CMAKE_HOME_DIRECTORY", "")
        folders = islice(self._fs.walk(self.folder, lambda parent, name: name != "CMakeFiles"), _MAX_FOLDERS)
        files = [f"{source}{folder.removeprefix(self.folder)}/CMakeLists.txt" for folder, _ in folders]
        return "\n".join(map(self._fs.text, [*files, *self._fs.glob(source, "cmake/*.cmake")])) if source else ""

    @cached_property
    def _compilers(self) -> str:
        return "\n".join(map(self._fs.text, self._fs.glob(self.folder, "CMakeFiles/[0-9]*/CMake*Compiler.cmake")))

    def _implicit(self, kind: str) -> list[str]:
        lists = re.findall(rf'_IMPLICIT_{kind}_DIRECTORIES "(.*)"', self._compilers)
        return list(dict.fromkeys(folder for found in lists for folder in found.split(";") if folder))

    @property
    def _is_moved(self) -> bool:
        return self._fs.resolved(self._made_in) != self._fs.resolved(self.folder)

    def _read(self, path: str) -> str:
        """A tree that was moved still names its old place."""
        text = super()._read(path)
        if self._made_in == self.folder:
            return text
        return re.sub(re.escape(self._made_in) + r"(?![\w.-])", lambda _: self.folder, text)

    def _read_cache(self) -> dict[str, str]:
        path = f"{self.folder}/CMakeCache.txt"
        cache = parse_cache(self._fs.text(path))
        self._made_in = cache.get("CMAKE_CACHEFILE_DIR") or self.folder
        if "CMAKE_CACHEFILE_DIR" not in cache and self._fs.exists(path):
            reason = self._fs.why_unreadable(path) or "cut short"
            self.unknown.append(Unknown(path, f"{reason}, so some settings are unknown"))
        elif self._is_moved:
            reason = f"it was configured in {self._made_in}, and CMake will change it only there"
            self.unknown.append(Unknown(self.folder, reason))
        return cache


def _owner_of(entry: BuildSetting) -> str:
    """What is in the name of the library whose headers an entry is for; empty if any BLAS's will do."""
    owner = re.match(r"mkl|openblas|", entry.name.lower())
    return owner[0] if owner else ""
