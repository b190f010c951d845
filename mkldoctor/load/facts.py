"""Why a process fails to load or loads a harmful mix: one fact for each cause."""

from __future__ import annotations

import posixpath
from dataclasses import field
from typing import TYPE_CHECKING, NamedTuple

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.atlas import mkl
from mkldoctor.atlas.framework_switches import VARIABLE_PREFIXES
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.facts import Library, LoadedLibrary, Owner, Setup
from mkldoctor.fact import Fact
from mkldoctor.finding import NOT_ABOUT_MATH, Confidence, Severity
from mkldoctor.frozen import frozen
from mkldoctor.loader.outcomes import Route
from mkldoctor.location import Location
from mkldoctor.text import listed

if TYPE_CHECKING:  # explaining a pasted error reads no ELF file
    from mkldoctor.elf import Architecture


class AffectedProcesses(NamedTuple):
    labels: tuple[str, ...]  # `import mxnet`, `./solver`
    is_math: bool = True
    named: bool = False
    optional: bool = False  # plug-ins that their packages do without, or libraries that the host supplies
    command: tuple[str, ...] = ("python",)  # starts the first of them
    is_framework: bool = False


@frozen
class LoadFailure(Fact):
    """Something that stops a program or a module from loading."""

    affected: AffectedProcesses
    setup: Setup
    needed_by: tuple[Library, ...]

    @property
    def severity(self) -> Severity:
        affected = self.affected
        matters = affected.named or affected.is_math or affected.is_framework
        return "error" if matters and not affected.optional else "info"

    @property
    def who(self) -> str:
        return listed(self.affected.labels, limit=2)

    @property
    def headline(self) -> str:
        """The start of a summary: `import mxnet will fail`."""
        return f"{self.who} {'may' if self.affected.optional else 'will'} fail"

    @property
    def footnotes(self) -> tuple[str, ...]:
        if not self.affected.is_math:
            return (NOT_ABOUT_MATH,)
        if self.affected.optional:
            return ("It looks optional, or supplied at run time; `mkldoctor check --import` tells for sure.",)
        return ()

    @property
    def requesters(self) -> str:
        return listed([library.path for library in self.needed_by], limit=2)

    @property
    def requesters_need(self) -> str:
        return f"{self.requesters} {'needs' if len(self.needed_by) == 1 else 'need'}"

    @property
    def confidence(self) -> Confidence:
        return "possible" if self.affected.optional else "certain"

    @property
    def other_files(self) -> tuple[Library, ...]:
        """Those that take part in it, beside the ones that fail."""
        return ()

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(dict.fromkeys(Location(file.path) for file in (*self.needed_by, *self.other_files)))

    @property
    def names_involved(self) -> tuple[str, ...]:
        return tuple(file.name for file in (*self.needed_by, *self.other_files))


class StrayDispatcher(NamedTuple):
    """A libmkl_rt that no package owns, that lacks its core, and that the process could do without."""

    member: LoadedLibrary
    is_surely_loaded: bool


@frozen
class MissingLibrary(LoadFailure):
    """The loader finds no file for a name that is needed."""

    names: tuple[str, ...]
    symbols: tuple[str, ...] = ()  # what the requesters want from them, as far as the atlas knows
    searched: tuple[str, ...] = ()
    opened_by_mkl: bool = False
    opened_by_python: bool = False  # by name, through ctypes or cffi
    takes_any_generation: bool = False  # then `names` holds only the likeliest of the sonames that would do
    stray: StrayDispatcher | None = None  # what needs it
    given_by: tuple[str, str] | None = None  # the variable from which Python took its path, and that path
    link_name: str | None = None  # what `find_library` needs it to be called, outside the loader's cache
    elsewhere: tuple[Library, ...] = ()  # one for each folder that has them all, nearest first
    generations: tuple[Library, ...] = ()  # the same library under another soname
    foreign: tuple[tuple[str, Architecture, Route], ...] = ()  # on the path, but for another machine
    architecture: Architecture | None = None
    foreign_owner: Owner | None = None  # of the first of those
    dangling: tuple[tuple[str, str], ...] = ()  # link, and where it points
    lost: tuple[str, Owner] | None = None  # where a package had put it
    wants_glibc_on_musl: bool = False

    @property
    def subject(self) -> str:
        return self.names[0]

    @property
    def wanted(self) -> tuple[str, ...]:
        """The names, with no version where none is demanded."""
        return tuple(map(stem, self.names)) if self.takes_any_generation else self.names

    @property
    def footnotes(self) -> tuple[str, ...]:
        links = (f"{link} is a dangling link to {end}" for link, end in self.dangling[:3])
        return (*links, *super().footnotes)

    @property
    def other_files(self) -> tuple[Library, ...]:
        return (*self.generations, *self.elsewhere)

    @property
    def names_involved(self) -> tuple[str, ...]:
        links = (posixpath.basename(link) for link, _ in self.dangling)
        return (*self.names, *links, *super().names_involved)


@frozen
class WrongCopy(LoadFailure):
    """A library was found, but lacks something."""

    lacking: tuple[str, ...]
    loaded: Library | None  # the one that should have had it
    route: Route | None
    better: tuple[Library, ...]  # other copies under the same name that lack nothing
    already_loaded_by: str | None  # it won by being in the process first
    holder: Library | None  # the file whose RPATH or RUNPATH found it
    overlap: PackageOverlap | None = field(default=None, kw_only=True)  # one package put it over another's

    @property
    def subject(self) -> str:
        return self.lacking[0]

    @property
    def need(self) -> str:
        """`libmxnet.so needs mkldnn_foo, mkldnn_bar and 23 more`."""
        return f"{self.requesters_need} {listed(self.lacking)}"

    @property
    def footnotes(self) -> tuple[str, ...]:
        rest = self.lacking[3:]
        return (*([f"also unresolved: {listed(rest, limit=20)}"] if 0 < len(rest) < 40 else []), *super().footnotes)

    @property
    def other_files(self) -> tuple[Library, ...]:
        return (self.loaded, *self.better) if self.loaded else self.better

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*self.lacking, *super().names_involved)


@frozen
class MissingSymbolVersions(WrongCopy):
    """A library lacks symbol versions that another needs."""

    libc: str = ""


@frozen
class MissingSymbols(WrongCopy):
    """Nothing that is loaded defines these symbols."""

    family: str | None = None  # mkl, onednn, blas or openmp
    lazy: bool = False
    linked: tuple[Library, ...] = ()  # the math libraries in the process
    private: tuple[Library, ...] = ()  # in the process and able to serve, but out of the requester's scope
    providers: tuple[Library, ...] = ()  # other libraries on the machine that have them all
    layers: tuple[LoadedLibrary, ...] = ()  # MKL's files in the process
    linkers: tuple[Library, ...] = ()  # the files that link MKL's layers one by one
    wants_glibc_on_musl: bool = False

    @property
    def headline(self) -> str:
        return super().headline + (" when the call is reached" if self.lazy else "")

    @property
    def in_mkl_layer(self) -> bool:
        return self.family is not None and mkl.is_part(self.needed_by[0].name)


@frozen
class DamagedLibrary(LoadFailure):
    """The loader stops at a file that is cut short, or is no library."""

    library: Library
    reason: str
    route: Route
    intact: tuple[Library, ...] = ()

    @property
    def subject(self) -> str:
        return self.library.label

    @property
    def other_files(self) -> tuple[Library, ...]:
        return (self.library,)


@frozen
class ExecutableStackRefused(LoadFailure):
    """A library asks for an executable stack, which this loader does not grant."""

    libc: str

    @property
    def subject(self) -> str:
        return self.needed_by[0].label


@frozen
class SeveralOpenMp(LoadFailure):
    """More than one OpenMP runtime is in one process."""

    runtimes: tuple[LoadedLibrary, ...]  # Intel's or LLVM's, in load order
    several_start: bool  # otherwise one of them answers every call


@frozen
class ThreadingClash(LoadFailure):
    """MKL threads through Intel's OpenMP, and the process answers OpenMP calls with GNU's."""

    gnu: LoadedLibrary
    chosen_at_run_time: bool
    stopped_by_mkl_service: bool

    @property
    def confidence(self) -> Confidence:
        return "certain" if self.stopped_by_mkl_service else "likely"

    @property
    def other_files(self) -> tuple[Library, ...]:
        return (self.gnu.library,)


@frozen
class InterfaceClash(LoadFailure):
    """libmkl_rt is told to take 64-bit integers by a process that passes 32-bit ones."""

    certain: bool  # a binary does not say which it passes, but some go by a convention
    through_ctypes: bool = False

    @property
    def confidence(self) -> Confidence:
        return "certain" if self.certain else "possible"


@frozen
class FortranClash(LoadFailure):
    """A gfortran program takes a complex result from the layer that returns it as Intel Fortran does."""

    layer: Library
    chosen_at_run_time: bool
    certainty: Confidence = "certain"  # that the call is in gfortran's code, with its usual convention

    @property
    def confidence(self) -> Confidence:
        return self.certainty


@frozen
class MixedMkl(LoadFailure):
    """MKL's libraries in one process come from different releases."""

    layers: tuple[LoadedLibrary, ...]


@frozen
class MissingKernels(LoadFailure):
    """MKL cannot find the kernels that it opens for this CPU."""

    missing: tuple[str, ...]
    lost_by: Owner | None
    complete: tuple[Library, ...]  # the same release elsewhere, with its kernels
    sources: tuple[str, ...]  # every kernel of the first of those

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*self.missing, *super().names_involved)


@frozen
class IgnoredPreloads(LoadFailure):
    """The loader skips some entries of a preload list."""

    entries: tuple[tuple[Route, str], ...]  # with the reason for each
    versioned: tuple[str, ...]  # files that differ from an entry only by a version suffix

    @property
    def names_involved(self) -> tuple[str, ...]:
        return tuple(posixpath.basename(route.entry) for route, _ in self.entries)


@frozen
class PackageOverlap(Fact):
    """Two packages installed the same libraries."""

    paths: tuple[str, ...]
    owners: tuple[Owner, ...]
    on_disk: Owner | None  # whose copy is there now
    with_math: Owner | None  # the one that alone brings MKL or oneDNN

    @property
    def subject(self) -> str:
        return ",".join(sorted(owner.pin.name for owner in self.owners))

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(map(Location, self.paths))


class ForeignCopy(NamedTuple):
    module: str
    file: Library  # an extension module that shows it
    built_for: str
    entry: str | None  # of PYTHONPATH, as it is written there


@frozen
class ForeignPackages(Fact):
    """Python finds packages that were built for another release of Python."""

    copies: tuple[ForeignCopy, ...]
    without_a_sound_copy: tuple[str, ...]  # the modules that have none behind those
    python: str

    @property
    def subject(self) -> str:
        return self.copies[0].module

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(Location(copy.file.path) for copy in self.copies)


@frozen
class MathVariables(Fact):
    """The variables that steer MKL and OpenMP, and the libraries that would read them."""

    max_causes = None

    setup: Setup
    mkl_versions: tuple[str, ...]
    has_kmp_runtime: bool

    def value(self, name: str) -> str:
        """Empty if it is not set."""
        if not name.startswith(VARIABLE_PREFIXES):
            raise ValueError(f"{name} alone would not be noticed: add its prefix to VARIABLE_PREFIXES")
        return self.setup.variables.get(name, "")


@frozen
class StaleMapping(Fact):
    """A running process maps a file that has been replaced or removed."""

    pid: int
    deleted: tuple[str, ...]
    replaced: tuple[str, ...]

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(map(Location, self.replaced + self.deleted))


@frozen
class FailedImport(Fact):
    """A real import failed."""

    module: str
    outcome: str  # completes "import x ..."
    last_lines: tuple[str, ...]
    command: Diagnostic  # shows where it stops
    timed_out: bool

    @property
    def subject(self) -> str:
        return self.module
