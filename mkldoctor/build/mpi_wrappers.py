"""Which MPI and whose compiler are behind a compiler line, read from files and with nothing run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from mkldoctor.atlas import layouts
from mkldoctor.atlas.mkl import Mpi
from mkldoctor.build.model import LinkInput, Vendor
from mkldoctor.formats.flags import CommandLine
from mkldoctor.target import Target

_OPEN_MPI_WRAPPER = "opal_wrapper"  # one program, to which mpicc and the others are links
_VENDORS: dict[Vendor, re.Pattern[str]] = {
    "intel": re.compile(r"(mpi)?(ic[cx]|icp[cx]|ifort|ifx)|dpcpp"),
    "llvm": re.compile(r"([\w.]+-)*(clang(\+\+)?|flang(-new)?)(-[\d.]+)?"),
    "gnu": re.compile(r"([\w.]+-)*(gcc|g\+\+|gfortran|gnu-c(c|\+\+))(-[\d.]+)?"),
}
# For each language: the variables that override a wrapper's compiler, and Open MPI's name for the wrapper.
_FORTRAN = (("OMPI_FC", "MPICH_FC", "I_MPI_F90"), "mpifort")
_CXX = (("OMPI_CXX", "MPICH_CXX", "I_MPI_CXX"), "mpic++")
_C = (("OMPI_CC", "MPICH_CC", "I_MPI_CC"), "mpicc")
# How Open MPI's wrapper data and the scripts of MPICH and Intel MPI name the compiler.
_WRAPPED = re.compile(r"""^\s*(?:compiler|CC|CXX|FC|F77|default_compiler_name)=["']?([\w./+-]+)""", re.M)


def mpi_of(target: Target, line: CommandLine, inputs: Sequence[LinkInput]) -> Mpi | None:
    """By the libmpi on the line, or else by the wrapper. Intel MPI has MPICH's interface, and so counts with it."""
    for library in inputs:
        if library.stem in ("libmpi", "libmpich") and library.path and (binary := target.binaries.get(library.path)):
            if binary.symbols.defines("ompi_mpi_comm_world"):
                return "openmpi"
            return "intelmpi" if binary.symbols.defines("MPIR_Dup_fn") else None
    if not (wrapper := _wrapper(target, line)):
        return None
    if posixpath.basename(wrapper) == _OPEN_MPI_WRAPPER:
        return "openmpi"
    return "intelmpi" if re.search("MPICH|I_MPI", target.fs.text(wrapper)) else None


def mpi_folder(target: Target, line: CommandLine) -> str | None:
    """Where the libraries of the line's MPI wrapper are."""
    wrapper = _wrapper(target, line)
    folders = layouts.library_folders(posixpath.dirname(posixpath.dirname(wrapper))) if wrapper else []
    return next((folder for folder in folders if target.fs.is_file(f"{folder}/libmpi.so")), None)


def mpi_launcher(target: Target, line: CommandLine) -> str | None:
    """The one beside the line's MPI wrapper. Another on PATH may be of another MPI."""
    wrapper = _wrapper(target, line)
    launcher = wrapper and f"{posixpath.dirname(wrapper)}/mpiexec"
    return launcher if launcher and target.fs.is_file(launcher) else None


def compiler_of(target: Target, line: CommandLine) -> Vendor | None:
    """By the driver's name, the file that a name such as `cc` leads to, or what an MPI wrapper is set to run."""
    if vendor := _vendor_named(line.driver):
        return vendor
    if not (wrapper := _wrapper(target, line)):
        return _vendor_named(_real_file(target, line) or "")
    if line.is_fortran_driver:
        variables, name = _FORTRAN
    else:
        variables, name = _CXX if line.is_cxx_driver else _C
    if chosen := next(filter(None, map(target.variables.get, variables)), None):
        return _vendor_named(chosen)
    if posixpath.basename(wrapper) == _OPEN_MPI_WRAPPER:
        prefix = posixpath.dirname(posixpath.dirname(wrapper))
        files = target.fs.glob(prefix, f"share/openmpi/{name}*-wrapper-data.txt")
    else:
        files = [wrapper]
    return next((_vendor_named(found[1]) for file in files if (found := _WRAPPED.search(target.fs.text(file)))), None)


def _vendor_named(program: str) -> Vendor | None:
    name = posixpath.basename(program)
    return next((vendor for vendor, pattern in _VENDORS.items() if pattern.fullmatch(name)), None)


def _wrapper(target: Target, line: CommandLine) -> str | None:
    """The real file of the driver, if that is one of MPI's."""
    return _real_file(target, line) if line.driver.startswith("mpi") else None


def _real_file(target: Target, line: CommandLine) -> str | None:
    word = line.driver_word
    path = target.absolute(word) if "/" in word else target.which(word)
    return target.fs.realpath(path) if path and target.fs.is_file(path) else None
