"""Errors of CMake, Meson, pkg-config and configure scripts that miss a math library."""

from __future__ import annotations

import re
from collections.abc import Hashable
from re import Match

from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

patterns = PatternTable()
_PACKAGE = r"(?:Intel(?:\(R\))? ?)?(?:one)?(MKL-?DNN|MKLML|MKL|DNNL|(?<=one)DNN|C?BLAS|LAPACKE?|OpenMP)"
_PACKAGE_NAMES = {"MKLDNN": "DNNL", "MKL-DNN": "DNNL", "DNN": "DNNL", "MKLML": "MKL", "OPENMP": "OpenMP"}
_PACKAGE_NAMES |= {"CBLAS": "BLAS", "LAPACKE": "LAPACK"}


@frozen
class PackageNotFound(Message):
    """CMake, configure, Meson or pkg-config looked for a math library in vain."""

    live_topic = "build"

    package: str  # MKL, DNNL, BLAS, LAPACK or OpenMP
    tool: str  # cmake, configure, meson or pkg-config
    wants_config: bool = False  # it asked for MKLConfig.cmake or the like
    is_fatal: bool = True  # False for a status line, after which the build goes on

    @property
    def variant(self) -> Hashable:
        return self.package

    @property
    def is_aside(self) -> bool:
        return not self.is_fatal


@patterns.reads(
    "cmake error|cmake warning", r"CMake (Error|Warning)", "CMake Error at CMakeLists.txt:5 (find_package):"
)
def _cmake_heading(match: Match[str], state: ReaderState) -> None:
    state.cmake = match[1]


@patterns.reads(
    "file provided by",
    rf"(?i)configuration file provided by ['\"]?{_PACKAGE}(?![\w-])",
    'Could not find a package configuration file provided by "MKL" with any of',
)
@patterns.reads(
    "by not providing",
    rf"(?i)By not providing ['\"]?Find{_PACKAGE}\.cmake",
    'By not providing "FindMKL.cmake" in CMAKE_MODULE_PATH this project has',
)
def _no_cmake_config(match: Match[str], state: ReaderState) -> Message:
    return PackageNotFound(_package(match), "cmake", wants_config=True, is_fatal=state.cmake != "Warning")


@patterns.reads(
    "dependency ",
    rf"(?i)ERROR: Dependency ['\"]?{_PACKAGE}[\w-]{{0,40}}['\"]? not found",
    'meson.build:4:6: ERROR: Dependency "mkl-sdl" not found, tried pkgconfig',
)
def _not_found_by_meson(match: Match[str], state: ReaderState) -> Message:
    return PackageNotFound(_package(match), "meson")


@patterns.reads(
    "package ",
    rf"(?i)Package '?{_PACKAGE}[\w-]{{0,40}}'?(?: was not found in the pkg|, required by)",
    "Package mkl-dynamic-lp64-seq was not found in the pkg-config search path.",
)
@patterns.reads("no package ", rf"(?i)No package '{_PACKAGE}[\w-]{{0,40}}' found", "No package 'mkl-sdl' found")
def _not_found_by_pkg_config(match: Match[str], state: ReaderState) -> Message:
    return PackageNotFound(_package(match), "pkg-config")


@patterns.reads(
    "not find |unable to find|can't find|failed to find",
    rf"(?i)(?:(?:could ?|can ?|did )not|unable to|can't|failed to) find (?:the |a )?"
    rf"{_PACKAGE}(?:_(?:C|CXX|Fortran))?\b(?![.-]\w)",
    "Could NOT find BLAS (missing: BLAS_LIBRARIES)",
)
@patterns.reads(
    "not found|not be found|not seem to be installed|mkl is not installed",
    rf"(?i)(?<![\w./-]){_PACKAGE}"
    r"(?: (?:librar\w{1,3}|headers?|include|directory|installation|API|runtime|libi?omp5?)){0,3}"
    r" (?:(?:was |is |were )?not found|could not be found|does not seem to be installed|is not installed)",
    "configure: error: MKL library not found",
)
@patterns.reads("-notfound", rf"\b{_PACKAGE}_\w{{1,40}}-NOTFOUND", "-- Found MKL: MKL_INCLUDE_DIR-NOTFOUND")
def _package_not_found(match: Match[str], state: ReaderState) -> Message:
    line = match.string
    is_status = bool(re.search(r"(?i)(^|\] )(--|checking)|\b(warning|info|skip\w*)\b", line[:200]))
    is_status = is_status and "error:" not in line[: match.start()].lower()
    by_cmake = state.cmake or is_status or "NOT" in match[0] or "CMake" in line
    tool = "cmake" if by_cmake and "configure" not in line[:200] else "configure"
    return PackageNotFound(_package(match), tool, is_fatal=not is_status and state.cmake != "Warning")


@patterns.reads(
    "set to notfound",
    r"they are set to NOTFOUND",
    "CMake Error: The following variables are used in this project, but they are set to NOTFOUND.",
)
def _unset_heading(match: Match[str], state: ReaderState) -> None:
    state.listing = "variables"


@patterns.reads(
    "_library|_libraries|_include_dir",
    rf"^{_PACKAGE}_\w{{1,60}}(?: \(ADVANCED\))?$",
    "but they are set to NOTFOUND.\nMKL_CORE_LIBRARY (ADVANCED)",
)
def _unset_variable(match: Match[str], state: ReaderState) -> Message | None:
    return PackageNotFound(_package(match), "cmake") if state.listing == "variables" else None


def _package(match: Match[str]) -> str:
    return _PACKAGE_NAMES.get(match[1].upper(), match[1].upper())
