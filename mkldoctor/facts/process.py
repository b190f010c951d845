"""Libraries that each load, but do not work together; and the settings and packages behind them."""

from __future__ import annotations

from dataclasses import dataclass

from mkldoctor.facts.base import Fact, Library, Member, Owner, Setup
from mkldoctor.facts.load import LoadFailure
from mkldoctor.loader import Route


@dataclass(frozen=True)
class SeveralOpenMp(LoadFailure):
    runtimes: tuple[Member, ...]  # Intel's or LLVM's, in load order
    several_start: bool  # otherwise one of them answers every call


@dataclass(frozen=True)
class ThreadingClash(LoadFailure):
    """MKL threads through Intel's OpenMP, and the process answers OpenMP calls with GNU's."""

    gnu: Member
    chosen_at_run_time: bool
    stopped_by_mkl_service: bool


@dataclass(frozen=True)
class InterfaceClash(LoadFailure):
    """libmkl_rt is told to take 64-bit integers by a process that passes 32-bit ones."""

    certain: bool  # a binary does not say which it passes, but some go by a convention


@dataclass(frozen=True)
class FortranClash(LoadFailure):
    """A gfortran program takes a complex result from the layer that returns it as Intel Fortran does."""

    layer: Library
    chosen_at_run_time: bool


@dataclass(frozen=True)
class MixedMkl(LoadFailure):
    layers: tuple[Member, ...]


@dataclass(frozen=True)
class MissingKernels(LoadFailure):
    missing: tuple[str, ...]
    lost_by: Owner | None
    complete: tuple[Library, ...]  # the same release elsewhere, with its kernels
    sources: tuple[str, ...]  # every kernel of the first of those


@dataclass(frozen=True)
class IgnoredPreloads(LoadFailure):
    entries: tuple[tuple[Route, str], ...]  # with the reason for each
    versioned: tuple[str, ...]  # files that differ from an entry only by a version suffix


@dataclass(frozen=True)
class Overlap(Fact):
    """Two packages installed the same libraries."""

    paths: tuple[str, ...]
    owners: tuple[Owner, ...]
    on_disk: Owner | None  # whose copy is there now
    with_math: Owner | None  # the one that alone brings MKL or oneDNN

    @property
    def subject(self) -> str:
        return self.paths[0]


@dataclass(frozen=True)
class Settings(Fact):
    """The variables that steer MKL and OpenMP, and the libraries that would read them."""

    most_causes = None

    setup: Setup
    mkl_versions: tuple[str, ...]
    has_kmp_runtime: bool


@dataclass(frozen=True)
class StaleMapping(Fact):
    pid: int
    deleted: tuple[str, ...]
    replaced: tuple[str, ...]


@dataclass(frozen=True)
class FailedImport(Fact):
    module: str
    outcome: str  # completes "import x ..."
    last_lines: tuple[str, ...]
    command: str
    timed_out: bool
