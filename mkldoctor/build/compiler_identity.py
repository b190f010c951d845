"""Ask a compiler what it is. An MPI wrapper passes the questions on to the compiler behind it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from mkldoctor.atlas.mkl import Mpi
from mkldoctor.build.model import Vendor
from mkldoctor.build.mpi_wrappers import mpi_folder, mpi_launcher, mpi_of
from mkldoctor.child import ChildResult, run_child
from mkldoctor.errors import InputError
from mkldoctor.formats.flags import driver_of, is_bare_linker, parse_line
from mkldoctor.target import Target

_SECONDS = 30.0
_BANNERS: dict[Vendor, str] = {
    "intel": r"Intel\(R\)|\((ICC|IFORT|IFX)\)",
    "llvm": r"(clang|flang(-new)?) version",
    "gnu": r"Free Software Foundation",
}


class Compiler(NamedTuple):
    argv: tuple[str, ...]
    vendor: Vendor | None
    is_fortran: bool
    returns_complex_in_registers: bool  # in Fortran: gfortran and LLVM's flang, but not Intel's or the classic flang
    mpi: Mpi | None
    mpi_folder: str | None  # of its libraries, which not every wrapper records in the program
    mpi_launcher: str | None
    own_openmp: str | None  # the path of LLVM's runtime, where the compiler has one


def identify(target: Target, argv: Sequence[str]) -> Compiler:
    """Raises InputError unless it is a compiler that works, and that makes programs for x86-64."""
    name = argv[0]
    if not (driver := driver_of(argv)) or is_bare_linker(driver):
        raise InputError(name, "not a compiler that mkldoctor knows; name one such as gcc, clang, ifx or mpif90")

    def ask(question: str) -> ChildResult:
        return run_child([*argv, question], {**target.variables, "LC_ALL": "C"}, _SECONDS)

    banner = ask("--version")
    if banner.status != 0:
        said = next((line for line in banner.output.splitlines() if re.search(r"\w", line)), "")
        raise InputError(name, f"{banner.outcome} when asked for its version: {said}")
    triplet = re.search(r"^(\w+)-\S+$", ask("-dumpmachine").output, re.M)
    if "-m32" in argv or (triplet and triplet[1] != "x86_64"):
        raise InputError(name, "it does not make programs for x86-64, which MKL is for")
    vendor = next((vendor for vendor, pattern in _BANNERS.items() if re.search(pattern, banner.output)), None)
    line = parse_line(argv)
    is_like_gfortran = vendor == "gnu" or bool(re.search(r"flang(-new)? version", banner.output))
    runtime = ask("-print-file-name=libomp.so").output.strip() if vendor == "llvm" else ""
    return Compiler(
        tuple(argv),
        vendor,
        line.is_fortran_driver,
        line.is_fortran_driver and is_like_gfortran and not line.has("-ff2c"),
        mpi_of(target, line, ()),
        mpi_folder(target, line),
        mpi_launcher(target, line),
        posixpath.normpath(runtime) if runtime.startswith("/") and target.fs.is_file(runtime) else None,
    )
