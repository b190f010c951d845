"""What went wrong while a tree was configured."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from mkldoctor.build.facts import BuildFact
from mkldoctor.build.model import BuildSetting, BuildTool, Link, LinkInput, Sdk
from mkldoctor.finding import Confidence
from mkldoctor.frozen import frozen


class FailedSearch(NamedTuple):
    """How a tool looked for a BLAS in vain, and what the build would need of one."""

    libraries: tuple[str, ...] = ()  # stems
    packages: tuple[str, ...] = ()  # as pkg-config was asked for them
    entries: Mapping[BuildSetting, str] = {}  # CMake's that are NOTFOUND, each with a stem, `include` or `config`
    found: tuple[str, ...] = ()  # the libraries that it has, where only headers are missing
    option: BuildSetting | None = None  # where a configure script takes a BLAS's libraries
    languages: tuple[str, ...] = ()
    by_gcc: bool = False
    by_gfortran: bool = False
    uses_openmp: bool = False

    @property
    def names(self) -> list[str]:
        """Of all that was sought, in small letters."""
        return [name.lower() for name in (*self.libraries, *self.packages, *(entry.name for entry in self.entries))]


@frozen
class BlasNotConfigured(BuildFact):
    """CMake, Meson or configure did not find the BLAS that it looked for, or that one's headers."""

    tool: BuildTool
    folder: str
    search: FailedSearch
    has_stopped: bool
    asked_by: BuildSetting | None = None
    wants_mkl: bool = False  # it was asked for, or nothing else was sought
    sdks: tuple[Sdk, ...] = ()  # those here that it would take, the likeliest first
    package_files: tuple[str, ...] = ()  # theirs, for pkg-config
    spoilt: Link | None = None  # a link that a NOTFOUND went into, if CMake did not stop
    instead: LinkInput | None = None  # the BLAS that it took

    @property
    def subject(self) -> str:
        return "blas"

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "error" if self.has_stopped or self.spoilt else "warning"

    @property
    def confidence(self) -> Confidence:
        """CMake does not record why it stopped."""
        return "likely" if self.has_stopped and self.tool == "cmake" else "certain"

    @property
    def lacks_only_headers(self) -> bool:
        return set(self.search.entries.values()) == {"include"}

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*(entry.value for entry in self.search.entries), *self.search.libraries, *self.search.packages)
