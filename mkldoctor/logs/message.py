"""Errors that were read in pasted text. They may come from another machine, so each has several possible causes."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from mkldoctor.actions import Installer
from mkldoctor.discovery.facts import Setup
from mkldoctor.fact import Fact


def conda_installer(prefix: str | None = None) -> Installer:
    """For a machine that cannot be seen. The atlas takes its conda versions from conda-forge."""
    return Installer("conda", ("conda",), ("-p", prefix) if prefix else (), ("-c", "conda-forge"))


def system_installer(kind: str, *, as_root: bool) -> Installer:
    return Installer(kind, (*(() if as_root else ("sudo",)), "apt-get" if kind == "apt" else kind))


class Clues(NamedTuple):
    """What the rest of the text gives away about the machine that it came from."""

    setup: Setup = Setup()  # conda or pip, and the environment's prefix
    site: str | None = None  # the site-packages folder
    packages: tuple[str, ...] = ()  # the Python packages in its paths and imports, the innermost first
    paths: tuple[str, ...] = ()  # of math libraries, their headers and folders, and the files that errors name
    lines: tuple[str, ...] = ()  # a bounded sample of the lines that bear on math libraries or on the platform

    def search(self, pattern: str) -> re.Match[str] | None:
        return next(filter(None, (re.search(pattern, line) for line in self.lines)), None)


@dataclass(frozen=True)
class Message(Fact):
    max_causes = 3

    line: str = field(default="", kw_only=True, compare=False)  # the first one that said it
    clues: Clues = field(default=Clues(), kw_only=True, compare=False)

    @property
    def setup(self) -> Setup:
        return self.clues.setup

    @property
    def subject(self) -> str:
        return self.line

    @property
    def footnotes(self) -> tuple[str, ...]:
        is_foreign = re.search(r"\.(dll|dylib)\b", self.line)
        return ("The text is from Windows or macOS, and these commands are for Linux.",) if is_foreign else ()


# Compiling and linking


@dataclass(frozen=True)
class UndefinedReferences(Message):
    """From ld, gold, lld or mold: one fact for each family of symbols and kind of referrer."""

    symbols: tuple[str, ...]  # as printed, so often demangled
    family: str | None  # mkl, onednn, blas or openmp; None for `dlsym`, `sqrt` or another project's
    referrer: str | None = None  # the object, archive or shared library that wants them, without `(member.o)`

    @property
    def referrer_name(self) -> str:
        return posixpath.basename(self.referrer or "")


@dataclass(frozen=True)
class LinkLibrariesNotFound(Message):
    """`cannot find -lmkl_core`. Math libraries and others come in separate facts."""

    names: tuple[str, ...]  # `mkl_core`; or, where the line names a file, its path
    is_math: bool = True


@dataclass(frozen=True)
class HeaderNotFound(Message):
    """Only a header of MKL, oneDNN, BLAS or OpenMP makes this fact."""

    header: str  # as included: `mkl.h`, `oneapi/dnnl/dnnl.hpp`
    source: str | None = None


@dataclass(frozen=True)
class UndeclaredNames(Message):
    """The compiler misses names of a math library: `has no member named`, `was not declared in this scope`."""

    names: tuple[str, ...]  # `mkldnn::memory::primitive_desc`, `dnnl_memory_desc_init_by_tag`
    family: str  # mkl, onednn, blas or openmp
    source: str | None = None


@dataclass(frozen=True)
class PackageNotFound(Message):
    """CMake, configure, Meson or pkg-config looked for a math library in vain."""

    package: str  # MKL, DNNL, BLAS, LAPACK or OpenMP
    tool: str  # cmake, configure, meson or pkg-config
    wants_config: bool = False  # it asked for MKLConfig.cmake or the like
    is_fatal: bool = True  # False for a status line, after which the build goes on
