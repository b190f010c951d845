"""What to probe for a line that has linked, and what linking alone leaves in doubt."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.build.facts import MathLink
from mkldoctor.build.mkl_line import KEEP_ALL
from mkldoctor.build.model import Link, LinkInput
from mkldoctor.build.mpi_wrappers import mpi_launcher
from mkldoctor.build.probe import ProbePlan
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.elf import Binary
from mkldoctor.formats.flags import is_bare_linker
from mkldoctor.sections import Probe, ProbeStep

_CHOOSES_THE_TOOLS = re.compile(
    r"-m(32|64)|--(sysroot|target|gcc-toolchain)=.+|-B.+|-fuse-ld=.+|-pthread|-static(-[\w+]+)?|-stdlib=.+|-(cc|fc)=.+"
)
_PDGEMM = re.compile(rb"p[sdcz]gemm_?")
_MPI_LIBRARY = re.compile(r"libmpi(ch|fort|_mpifh)?")


class Doubt(NamedTuple):
    """Something that a link which succeeded does not show."""

    words: str
    step: ProbeStep | None = None  # that shows it


def doubts_about(fact: MathLink, output: bytes) -> Iterator[Doubt]:
    """`output` is the linked file. Which of its symbol tables has a name depends on how MKL is linked."""
    link = fact.link
    if any(map(mkl.is_blacs, link.stems)):
        yield Doubt("that this BLACS suits the MPI", "blacs")
    called = [name.decode() for name in sorted(mkl.COMPLEX_RESULTS) if name + b"\0" in output]
    if called and link.has_family("mkl"):
        yield Doubt(f"that MKL returns the result of {called[0]} as the caller takes it", "complex")
    if mkl.is_ilp64(fact.interface_layer or "") and (not fact.width or fact.width.condition):
        yield Doubt("that the code passes 64-bit integers")


def plan_for(toolchain: Toolchain, fact: MathLink, made: Binary) -> ProbePlan | Probe | None:
    """The probe gets the libraries that the output keeps, and none of the user's own, whose code it would run."""
    link, line = fact.link, fact.link.line
    libraries = [library for library in link.inputs if _is_probed(library) and library not in fact.dropped]
    needed = set(map(stem, made.needed))
    steps = tuple(_steps(fact, libraries, made, needed))
    if not steps:
        return None
    if is_bare_linker(line.driver):
        return Probe("not run", reason=f"{line.driver} cannot compile it")
    compiler = line.argv[: 1 + [posixpath.basename(word) for word in line.argv].index(line.driver)]
    tools = tuple(filter(_CHOOSES_THE_TOOLS.fullmatch, line.argv))
    run_folders = [folder for folder in line.run_folders if "ORIGIN" not in folder]
    if link.is_shared or len(run_folders) < len(line.run_folders):  # it may find them once it is loaded or installed
        run_folders += (posixpath.dirname(library.path) for library in libraries if library.path and library.family)
    link_flags = [
        *tools,
        *(f"-L{folder}" for folder in line.library_folders),
        *(f"-Wl,-rpath,{folder}" for folder in dict.fromkeys(run_folders)),
        *(["-Wl,--disable-new-dtags"] if made.rpath else []),
        KEEP_ALL,
        "-Wl,--start-group",
        *(library.path if library.path and not library.is_system else library.word for library in libraries),
        "-Wl,--end-group",
        *filter(None, (line.mkl_option, line.openmp_flag if _has_openmp(needed) else None)),
    ]
    macros = tuple(_macros(toolchain, fact))
    launcher, calls_pdgemm = mpi_launcher(toolchain.target, line), any(map(_PDGEMM.fullmatch, made.symbols.imports))
    return ProbePlan(compiler, tools, tuple(link_flags), steps, macros, launcher, calls_pdgemm)


def _is_probed(library: LinkInput) -> bool:
    return bool(
        library.stem and (product_of(library.stem) or library.is_system or _MPI_LIBRARY.fullmatch(library.stem))
    )


def _has_openmp(needed: Set[str]) -> bool:
    return not needed.isdisjoint(("libgomp", *mkl.KMP_STEMS))


def _steps(fact: MathLink, libraries: list[LinkInput], made: Binary, needed: Set[str]) -> Iterator[ProbeStep]:
    link = fact.link
    has_mkl = link.interface in libraries
    has_onednn = any(library.stem == "libdnnl" for library in libraries) and not link.line.is_fortran_driver
    if (has_mkl or has_onednn) and _serves_the_compiler(link, needed):
        yield "openmp"
    if has_mkl:
        yield from ("product", "pivots")
        if link.callers.complex_call and not link.callers.complex_call.condition:
            yield "complex"
        if any(name.startswith((b"fftw_", b"dfftw_")) for name in made.symbols.imports):
            yield "fftw"
    if has_onednn:
        yield "onednn"
    if has_mkl and any(mkl.is_blacs(library.stem) for library in libraries):
        yield "blacs"
        if any(mkl.of_width(library.stem, False) == mkl.SCALAPACK for library in libraries):
            yield "pdgemm"


def _serves_the_compiler(link: Link, needed: Set[str]) -> bool:
    """Whether the output has a runtime for this compiler's OpenMP regions. GNU's serves only GCC."""
    return _has_openmp(needed) if link.compiler == "gnu" else not needed.isdisjoint(mkl.KMP_STEMS)


def _macros(toolchain: Toolchain, fact: MathLink) -> Iterator[str]:
    if mkl.is_ilp64(fact.interface_layer or ""):
        yield "WIDE_INTEGERS"
    if (call := fact.link.callers.complex_call) and not call.in_registers:
        yield "HIDDEN_RESULT"
    if any(toolchain.defines(library, "dnnl_memory_desc_destroy") for library in fact.link.of_family("onednn")):
        yield "OPAQUE_DESCRIPTORS"
