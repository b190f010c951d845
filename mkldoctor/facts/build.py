"""How something is built, and what is wrong with that. The same facts come from a shell, a tree, a line or a log."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mkldoctor.atlas.products import product_of, stem
from mkldoctor.facts.base import Fact, Setup
from mkldoctor.formats.flags import Line
from mkldoctor.text import listed

LAYERS = {
    "interface": re.compile(r"libmkl_(intel|gf)_i?lp64"),
    "threading": re.compile(r"libmkl_(sequential|\w+_thread)"),
    "core": re.compile(r"libmkl_core"),
}
# What each threading layer needs without declaring it; the first is the one to add.
RUNTIMES = {
    "libmkl_intel_thread": ("libiomp5", "libomp"),
    "libmkl_gnu_thread": ("libgomp", "libiomp5", "libomp"),
    "libmkl_tbb_thread": ("libtbb",),
}
# What compilers link by themselves, or take from their own folders.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|util|pthread|stdc\+\+(fs)?|c\+\+|gcc(_s|_eh)?|atomic|gfortran|quadmath)")


class Setting(NamedTuple):
    """A value that the user can change."""

    name: str
    value: str  # as written
    tool: Literal["shell", "cmake", "meson", "make"] = "shell"
    path: str = ""  # the build tree, or the Makefile
    lines: tuple[int, int] | None = None  # in the Makefile
    head: str = ""  # of the assignment there: `export NAME +=`

    def __str__(self) -> str:
        places = {"shell": "the shell", "cmake": f"{self.path}/CMakeCache.txt"}
        return f"{self.name} in {places.get(self.tool, self.path)}"


class Kit(NamedTuple):
    """One release's headers and libraries, as far as they are there."""

    main: str  # the stem of the library that one links
    version: str | None = None
    include: str | None = None
    lib: str | None = None
    files: tuple[str, ...] = ()  # the libraries in `lib`

    @property
    def title(self) -> str:
        product = product_of(self.main)
        return product.titled(self.version) if product else self.main

    @property
    def root(self) -> str:
        return re.sub(r"/(lib(64)?|include)(/[^/]+)?$", "", self.lib or self.include or "")

    def file(self, library_stem: str, *, static: bool = False) -> str | None:
        """The path to link a library by: the shared one if there is one, under its shortest name."""
        names = [name for name in self.files if stem(name) == library_stem and (name.endswith(".a") or not static)]
        return f"{self.lib}/{min(names, key=lambda name: (name.endswith('.a'), len(name)))}" if names else None


class Input(NamedTuple):
    """Something on a link line."""

    word: str
    stem: str  # `libmkl_rt`; empty for a source or an object
    path: str | None = None  # None if it was not found
    is_archive: bool = False
    as_needed: bool | None = None
    grouped: bool = False

    @property
    def family(self) -> str | None:
        product = product_of(self.stem) if self.stem else None
        return product.family if product and product.is_math else None

    @property
    def is_system(self) -> bool:
        return bool(SYSTEM_LIBRARY.fullmatch(self.stem))

    def __str__(self) -> str:
        return self.word if self.word.startswith("-l") else posixpath.basename(self.word)


class Link(NamedTuple):
    line: Line
    inputs: tuple[Input, ...] = ()
    implied: frozenset[str] = frozenset()  # the stems that flags such as -fopenmp, or the inputs, bring along

    @property
    def name(self) -> str:
        return posixpath.basename(self.line.output or "") or "the build"

    @property
    def headline(self) -> str:
        return f"{self.name} will not {'load' if self.is_shared else 'link'}"

    @property
    def is_shared(self) -> bool:
        return self.line.has("-shared")

    @property
    def is_in_any_order(self) -> bool:
        """lld and mold look back; GNU ld and gold do not."""
        return self.line.has("-fuse-ld=lld", "-fuse-ld=mold")

    @property
    def stems(self) -> frozenset[str]:
        return self.implied | {one.stem for one in self.inputs if one.stem}

    @property
    def uses_gnu_openmp(self) -> bool:
        return "libgomp" in self.stems

    def of_family(self, *families: str) -> list[Input]:
        return [one for one in self.inputs if one.family in families]

    def has_family(self, family: str) -> bool:
        return any(Input("", name).family == family for name in self.stems)

    def layer(self, kind: str) -> Input | None:
        return next((one for one in self.inputs if LAYERS[kind].fullmatch(one.stem)), None)

    @property
    def lacking_layers(self) -> list[str]:
        lacking = [kind for kind, pattern in LAYERS.items() if not any(map(pattern.fullmatch, self.stems))]
        return [] if "libmkl_rt" in self.stems or not any(map(self.layer, LAYERS)) else lacking

    @property
    def lacking_runtime(self) -> str | None:
        layer = self.layer("threading")
        runtimes = RUNTIMES.get(layer.stem, ()) if layer else ()
        return runtimes[0] if runtimes and self.stems.isdisjoint(runtimes) else None


class Build(NamedTuple):
    """What a fix can change: the command itself, or the settings that the command is made from."""

    setup: Setup = Setup()
    settings: tuple[Setting, ...] = ()
    command: tuple[str, ...] = ()
    compile_flags: Setting | None = None  # where more of them go
    link_flags: Setting | None = None

    @property
    def is_only_a_shell(self) -> bool:
        """Then there is no telling what will be built with it."""
        return bool(self.link_flags and self.link_flags.tool == "shell")


@dataclass(frozen=True)
class BuildFact(Fact):
    build: Build

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.build.is_only_a_shell else "error"


class Pointer(NamedTuple):
    """A folder that is given as MKL's."""

    folder: str
    exists: bool
    given_by: tuple[Setting, ...] = ()
    root: str = ""  # the part of `folder` that those settings give


class Switch(NamedTuple):
    """A macro that turns a library's calls on."""

    word: str  # `-DUSE_MKL=0`
    given_by: tuple[Setting, ...] = ()  # flags that hold it
    options: tuple[Setting, ...] = ()  # build options that add it


@dataclass(frozen=True)
class Unresolved(BuildFact):
    """Symbols of one family that a link leaves undefined."""

    link: Link
    symbols: tuple[str, ...]  # none if only the switch is known
    family: str | None
    referrer: str = ""
    holders: tuple[Input, ...] = ()  # inputs that do define them
    switch: Switch | None = None
    headers: Kit | None = None  # those that were compiled against
    linked: Kit | None = None
    kits: tuple[Kit, ...] = ()  # on the machine, the likeliest first
    lacks_headers: bool = False
    pointer: Pointer | None = None  # where they were meant to be
    is_compiled: bool = True  # False if it is foreseen from the sources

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
        return posixpath.basename(self.referrer).startswith("libmkl_")


class Width(NamedTuple):
    """The size of the integers that code passes to MKL."""

    bits: int
    flag: str | None  # what makes them 64 bits wide
    source: str = ""


@dataclass(frozen=True)
class Linking(BuildFact):
    """A link line with a math library on it. Some mistakes link cleanly."""

    most_causes = None

    link: Link
    linked: Kit | None = None
    headers: Kit | None = None
    width: Width | None = None
    runtime: str | None = None  # a copy of the one that the link lacks
    dropped: tuple[Input, ...] = ()  # what the linker left out of its output
    unreachable: tuple[str, ...] = ()  # libraries that the linker found and the loader will not
    succeeded: bool = False

    @property
    def subject(self) -> str:
        return "link line"

    @property
    def may_lack_symbols(self) -> bool:
        """A program that linked has all that MKL's archives need, and needs nothing of a layer that was dropped."""
        layers = [one for kind in LAYERS if (one := self.link.layer(kind)) and one not in self.dropped]
        return any(not (self.succeeded and one.is_archive and not self.link.is_shared) for one in layers)


@dataclass(frozen=True)
class Absent(BuildFact):
    """Files that the compiler or linker will not find."""

    link: Link
    family: str
    header: str | None = None
    libraries: tuple[Input, ...] = ()
    source: str | None = None  # what includes the header, or the library that depends on the others
    pointer: Pointer | None = None
    linked: Kit | None = None
    kits: tuple[Kit, ...] = ()
    searched: tuple[str, ...] = ()  # where the linker looks

    @property
    def subject(self) -> str:
        return f"{self.family} {'headers' if self.header else 'libraries'}"

    @property
    def what(self) -> str:
        return self.header or listed([str(library) for library in self.libraries])


@dataclass(frozen=True)
class Unconfigured(BuildFact):
    """CMake was asked for MKL, and did not find it."""

    asked_by: Setting | None
    entries: Mapping[Setting, str]  # each that is NOTFOUND, and what it should name: a stem, `include` or `config`
    kits: tuple[Kit, ...] = ()
    link: Link | None = None  # one that the NOTFOUND went into, if CMake did not stop


@dataclass(frozen=True)
class IgnoredOptions(BuildFact):
    """CMake options that were given where CMake does not look, or that had no effect."""

    options: Mapping[str, str]
    given_by: tuple[Setting, ...]
    tree: str | None = None  # one in the working folder
    instead: Input | None = None  # the BLAS that is linked in spite of them
    kits: tuple[Kit, ...] = ()


@dataclass(frozen=True)
class FailedCommand(BuildFact):
    """A compiler or linker failed, and no other fact says why."""

    outcome: str
    said: tuple[str, ...]
    concerns_math: bool
