"""What is wrong with a build. The same facts come from a shell, a tree, a command or a log."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.build.model import Build, BuildSetting, CxxShortfall, Link, LinkInput, Sdk
from mkldoctor.build.model import IntegerWidth as IntegerWidth
from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence
from mkldoctor.frozen import frozen
from mkldoctor.location import Location
from mkldoctor.sections import Probe
from mkldoctor.text import listed


@frozen
class BuildFact(Fact):
    build: Build

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.build.is_only_a_shell or self.build.has_fallback else "error"

    @property
    def confidence(self) -> Confidence:
        return "likely" if self.build.is_only_a_shell else "certain"

    @property
    def locations(self) -> tuple[Location, ...]:
        place = self.build.link_flags
        return (place.location,) if place and place.location else ()

    @property
    def footnotes(self) -> tuple[str, ...]:
        if self.build.has_fallback:
            return ("Configuring went on without these libraries.",)
        return (f"Configuring stopped with: {self.build.last_words}",) if self.build.last_words else ()


class MklFolderHint(NamedTuple):
    """A folder that is given as MKL's."""

    folder: str
    exists: bool
    given_by: tuple[BuildSetting, ...] = ()
    root: str = ""  # the part of `folder` that those settings give


class BlasWidth(NamedTuple):
    """The library that answers a link's calls of BLAS, where that is not MKL."""

    library: LinkInput
    bits: int  # of its integers


class MacroSwitch(NamedTuple):
    """A macro that turns a library's calls on."""

    word: str  # `-DUSE_MKL=0`
    given_by: tuple[BuildSetting, ...] = ()  # flags that hold it
    options: tuple[BuildSetting, ...] = ()  # build options that add it


@frozen
class UndefinedSymbols(BuildFact):
    """Symbols of one family that a link leaves undefined."""

    link: Link
    symbols: tuple[str, ...]  # none if only the switch is known
    family: str | None
    referrer: str = ""
    holders: tuple[LinkInput, ...] = ()  # inputs that do define them
    switch: MacroSwitch | None = None
    headers: Sdk | None = None  # those that were compiled against
    linked: Sdk | None = None
    sdks: tuple[Sdk, ...] = ()  # on the machine, the likeliest first
    lacks_headers: bool = False
    hint: MklFolderHint | None = None  # where they were meant to be
    is_compiled: bool = True  # False if it is foreseen from the sources
    cxx_shortfalls: tuple[CxxShortfall, ...] = ()  # of those SDKs, were they linked

    @property
    def subject(self) -> str:
        is_one_cause = self.family in ("mkl", "blas") or self.is_inside_mkl  # MKL is a BLAS too
        return f"undefined {'mkl' if is_one_cause else self.family}"

    @property
    def need(self) -> str | None:
        verb = "needs" if self.is_compiled else "will need"
        return f"{self.referrer or 'it'} {verb} {listed(self.symbols)}" if self.symbols else None

    @property
    def is_inside_mkl(self) -> bool:
        return mkl.is_part(self.referrer)

    @property
    def confidence(self) -> Confidence:
        return super().confidence if self.is_compiled else "likely"

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (*self.symbols, stem(self.referrer))


@frozen
class MathLink(BuildFact):
    """A link line with a math library on it. Some mistakes link cleanly."""

    max_causes = None

    link: Link
    linked: Sdk | None = None
    headers: Sdk | None = None
    runtime: str | None = None  # a copy of the one that the link lacks
    dropped: tuple[LinkInput, ...] = ()  # what the linker left out of its output
    unreachable: tuple[str, ...] = ()  # libraries that the linker found and the loader will not
    succeeded: bool = False
    other_blas: BlasWidth | None = None
    cxx_shortfall: CxxShortfall | None = None

    @property
    def subject(self) -> str:
        return "link line"

    @property
    def width(self) -> IntegerWidth | None:
        return self.link.callers.width

    @property
    def interface_layer(self) -> str | None:
        """The stem of the one in force: on the line, or chosen by libmkl_rt under this shell's variables."""
        library = self.link.interface
        if library and library.stem == mkl.RT:
            return mkl.interface_asked_for(self.build.setup.variables)
        return library.stem if library else None

    @property
    def may_lack_symbols(self) -> bool:
        """A program that linked has all that MKL's archives need, and needs nothing of a layer that was dropped."""
        layers = [layer for layer in self.link.layers if layer not in self.dropped]
        return any(not (self.succeeded and library.is_archive and not self.link.is_shared) for library in layers)

    @property
    def names_involved(self) -> tuple[str, ...]:
        return tuple(library.stem for library in self.link.inputs if library.family)


@frozen
class MissingBuildFiles(BuildFact):
    """Files that the compiler or linker will not find."""

    link: Link
    family: str
    header: str | None = None
    libraries: tuple[LinkInput, ...] = ()
    source: str | None = None  # what includes the header, or the library that depends on the others
    hint: MklFolderHint | None = None
    linked: Sdk | None = None
    sdks: tuple[Sdk, ...] = ()
    searched: tuple[str, ...] = ()  # where the linker looks
    module_source: str | None = None  # the file that MKL ships in place of a Fortran module

    @property
    def subject(self) -> str:
        return f"{self.family} {'headers' if self.header else 'libraries'}"

    @property
    def what(self) -> str:
        return self.header or listed([str(library) for library in self.libraries])

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (self.header,) if self.header else tuple(library.stem for library in self.libraries)


@frozen
class IgnoredOptions(BuildFact):
    """CMake options that were given where CMake does not look, or that had no effect."""

    options: Mapping[str, str]
    given_by: tuple[BuildSetting, ...]
    tree: str | None = None  # one in the working folder
    instead: LinkInput | None = None  # the BLAS that is linked in spite of them


@frozen
class PaddedValue(BuildFact):
    """The build's settings end in a blank, and make would link other math libraries without it."""

    lost: tuple[str, ...]
    linked: tuple[str, ...]
    needs: tuple[str, ...]  # what the code calls and the link lacks
    fails: bool

    @property
    def subject(self) -> str:
        return listed([setting.name for setting in self.build.settings])

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(setting.location for setting in self.build.settings if setting.location)


@frozen
class FailedLink(BuildFact):
    """A compiler or linker failed, and no other fact says why."""

    outcome: str
    said: tuple[str, ...]
    concerns_math: bool


@frozen
class MklStandIn(BuildFact):
    """The line asks for something under a name that this compiler or machine lacks, and MKL can supply it."""

    link: Link
    kind: Literal["option", "fftw", "blas", "fortran95"]
    what: str  # the option, file or symbol that failed
    words: tuple[str, ...]  # of the line, which MKL takes the place of
    sdk: Sdk | None
    include: str | None = None  # the folder of FFTW's headers, or of the Fortran 95 modules
    intel_openmp: str | None = None  # the path of the runtime that Intel's compilers would have linked
    with_scalapack: bool = False  # that is among the words too

    @property
    def subject(self) -> str:
        return self.kind


@frozen
class FailedProbe(BuildFact):
    """Our own test program did not compute right with a line's libraries."""

    probe: Probe
    calls_pdgemm: bool | None = None  # None where there is no code to look at

    @property
    def subject(self) -> str:
        return self.probe.failed or self.probe.outcome
