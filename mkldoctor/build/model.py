"""A build as plain values: its settings, its link lines, and the SDKs that it could use."""

from __future__ import annotations

import posixpath
import re
from typing import Literal, NamedTuple

from mkldoctor.actions.builds import Reconfigure
from mkldoctor.atlas import layouts, mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.discovery.facts import Setup
from mkldoctor.formats.flags import CommandLine
from mkldoctor.location import Location

Vendor = Literal["gnu", "llvm", "intel"]  # of a compiler
# What compilers link by themselves, or take from their own folders.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|util|pthread|stdc\+\+(fs)?|c\+\+|gcc(_s|_eh)?|atomic|gfortran|quadmath)")


BuildTool = Literal["shell", "cmake", "meson", "configure", "make"]


def title_of(tool: BuildTool) -> str:
    return {"cmake": "CMake", "meson": "Meson"}.get(tool, tool)


class BuildSetting(NamedTuple):
    """A value that the user can change."""

    name: str
    value: str  # as written
    tool: BuildTool = "shell"
    path: str = ""  # the build tree, or the Makefile
    lines: tuple[int, int] | None = None  # in the Makefile
    head: str = ""  # of the assignment there: `export NAME +=`
    is_given: bool = True  # False for a value that the tool worked out, and that giving one overrules

    def __str__(self) -> str:
        return f"{self.name} in {self.location.path if self.location else 'the shell'}"

    @property
    def location(self) -> Location | None:
        if self.tool == "shell":
            return None
        if self.tool == "cmake":
            return Location(f"{self.path}/CMakeCache.txt")
        if self.tool == "configure":
            return Location(f"{self.path}/config.log")
        return Location(self.path, self.lines[0] if self.lines else None)


class Sdk(NamedTuple):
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
        return layouts.prefix_of(self.lib or self.include or "")

    def file(self, library_stem: str, *, static: bool = False) -> str | None:
        """The path to link a library by: the shared one if there is one, under its shortest name."""
        names = [name for name in self.files if stem(name) == library_stem and (name.endswith(".a") or not static)]
        return f"{self.lib}/{min(names, key=lambda name: (name.endswith('.a'), len(name)))}" if names else None


class LinkInput(NamedTuple):
    """Something on a link line."""

    word: str
    stem: str  # `libmkl_rt`; empty for a source or an object
    path: str | None = None  # None if it was not found
    is_archive: bool = False
    as_needed: bool | None = None
    grouped: bool = False

    @property
    def family(self) -> str | None:
        if mkl.is_retired_library(self.stem):
            return "mkl"
        product = product_of(self.stem) if self.stem else None
        return product.family if product and product.is_math else None

    @property
    def is_system(self) -> bool:
        return bool(SYSTEM_LIBRARY.fullmatch(self.stem))

    def __str__(self) -> str:
        return self.word if self.word.startswith("-l") else posixpath.basename(self.word)


class IntegerWidth(NamedTuple):
    """The size of the integers that code passes to MKL."""

    bits: int
    flag: str | None  # what makes them 64 bits wide
    source: str = ""
    routine: str = ""  # a call that shows it; none where the code uses MKL_INT
    condition: str | None = None  # on which a mismatch does harm, where the files cannot prove that
    passes_pivots: bool = False


class ComplexCall(NamedTuple):
    """A call of a BLAS function that returns a complex number."""

    symbol: str
    source: str
    in_registers: bool  # as gfortran takes it; otherwise through a hidden argument
    condition: str | None = None  # on which that is so, where the files cannot prove it


class F2cCall(NamedTuple):
    """A call of a function that returns a REAL, from code that is compiled with -ff2c."""

    symbol: str
    source: str
    condition: str | None = None


class Callers(NamedTuple):
    """What a link's own code shows of how it calls MKL."""

    width: IntegerWidth | None = None
    complex_call: ComplexCall | None = None
    uses_openmp: bool = False
    f2c_call: F2cCall | None = None


class CxxShortfall(NamedTuple):
    """A library needs more of libstdc++ than the one that the linker takes has."""

    library: str
    version: str  # of libstdc++'s symbols, such as CXXABI_1.3.15
    taken: str  # the libstdc++ that the linker takes
    sufficient: str  # the one beside the library


class Link(NamedTuple):
    line: CommandLine
    inputs: tuple[LinkInput, ...] = ()
    implied: frozenset[str] = frozenset()  # the stems that flags such as -fopenmp, or the inputs, bring along
    mpi: mkl.Mpi | None = None
    compiler: Vendor | None = None  # also behind one of MPI's wrappers
    flag_runtime: str | None = None  # the stem of the OpenMP runtime that a flag such as -fopenmp links
    gomp_is_llvm: bool = False  # as in conda, where libgomp.so.1 may be a link to LLVM's runtime
    callers: Callers = Callers()

    @property
    def name(self) -> str:
        return posixpath.basename(self.line.output or "") or "the build"

    @property
    def wants_ilp64(self) -> bool:
        """By its code, or else by a flag or a library of its line."""
        if self.callers.width:
            return self.callers.width.bits == 64
        return self.line.has("-i8") or any(map(mkl.is_ilp64, self.stems))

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
        return self.implied | {library.stem for library in self.inputs if library.stem}

    @property
    def uses_gnu_openmp(self) -> bool:
        return "libgomp" in self.stems

    @property
    def wants_gfortran_layer(self) -> bool:
        """By how its code takes a complex result, or else by its compiler. -ff2c makes gfortran do as Intel's does."""
        if call := self.callers.complex_call:
            return call.in_registers
        return self.compiler == "gnu" and self.line.is_fortran_driver and not self.line.has("-ff2c")

    @property
    def interface(self) -> LinkInput | None:
        """The library that answers calls of BLAS, if that is MKL's: an interface layer or libmkl_rt."""
        libraries = [library for library in self.of_family("mkl", "blas") if not mkl.is_linked_beside_rt(library.stem)]
        for library in libraries:
            if library.stem == mkl.RT or mkl.layer_kind(library.stem) == "interface":
                return library
            if library.family == "blas":
                break
        return None

    def of_family(self, *families: str) -> list[LinkInput]:
        return [library for library in self.inputs if library.family in families]

    def has_family(self, family: str) -> bool:
        return any(LinkInput("", name).family == family for name in self.stems)

    def layer(self, kind: mkl.LayerKind) -> LinkInput | None:
        return next((library for library in self.inputs if mkl.layer_kind(library.stem) == kind), None)

    @property
    def layers(self) -> list[LinkInput]:
        """MKL's layers on the line, in link order."""
        return list(filter(None, map(self.layer, mkl.LAYER_KINDS)))

    @property
    def lacking_layers(self) -> list[mkl.LayerKind]:
        if mkl.RT in self.stems or not self.layers:
            return []
        present = set(map(mkl.layer_kind, self.stems))
        return [kind for kind in mkl.LAYER_KINDS if kind not in present]

    @property
    def lacking_runtime(self) -> str | None:
        """The stem of the one that the threading layer needs. One that the layer declares is among `implied`."""
        layer = self.layer("threading")
        runtime = mkl.runtime_of(layer.stem) if layer else None
        return runtime.stem if runtime and self.stems.isdisjoint([runtime.stem, *runtime.stand_ins]) else None


class LoggedCommand(tuple[str, ...]):
    """A command that was read in a log. It may be a stranger's, so no fix repeats it."""


class Build(NamedTuple):
    """What a fix can change: the command itself, or the settings that the command is made from."""

    setup: Setup = Setup()
    settings: tuple[BuildSetting, ...] = ()
    command: tuple[str, ...] = ()
    compile_flags: BuildSetting | None = None  # where more of them go
    link_flags: BuildSetting | None = None
    reconfigure: Reconfigure | None = None  # for a tree whose tool needs more than its name and the new options
    last_words: str | None = None  # the error that its configuring stopped with
    has_fallback: bool = False  # a configuring went on without these libraries

    @property
    def is_only_a_shell(self) -> bool:
        """Then there is no telling what will be built with it."""
        return bool(self.link_flags and self.link_flags.tool == "shell")
