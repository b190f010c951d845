"""Choose among this machine's MKLs, and work out the flags that a compiler needs for it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mkldoctor.atlas import layouts, mkl
from mkldoctor.atlas.packages import MKL_ARCHIVES, MKL_DEVELOPMENT, MKL_HEADERS
from mkldoctor.build import mkl_line
from mkldoctor.build.compiler_identity import Compiler
from mkldoctor.build.mkl_line import MklChoice
from mkldoctor.build.model import Sdk
from mkldoctor.build.probe import ProbePlan
from mkldoctor.build.sdks import SdkFinder
from mkldoctor.errors import InputError
from mkldoctor.sections import Flags, ProbeStep
from mkldoctor.target import Target

Threads = Literal["none", "openmp", "tbb"]


class FlagsRequest(NamedTuple):
    ilp64: bool = False
    threads: Threads = "openmp"
    static: bool = False
    parts: frozenset[str] = frozenset()  # scalapack, fftw, lapack95


class MklFlags:
    """Each method raises InputError, with the reason, for what cannot be had here."""

    def __init__(self, target: Target, compiler: Compiler, request: FlagsRequest) -> None:
        self._target, self._compiler, self._request = target, compiler, request
        self._sdks = SdkFinder(target)
        self._choice = MklChoice(
            compiler.returns_complex_in_registers,
            request.ilp64,
            self._threading_layer(),
            request.static,
            self._mpi(),
            self._has_fortran95(),
        )

    def flags(self) -> Flags:
        """For the first MKL that has all that is asked for."""
        refusals = []
        for sdk, why in self._sdks.mkl_installs():
            try:
                compile_flags, link_flags = tuple(self._compile_flags(sdk)), self._link_flags(sdk)
                compiler = self._compiler
                return Flags(compile_flags, link_flags, compiler.argv, compiler.is_fortran, sdk.version, sdk.root, why)
            except InputError as refusal:
                refusals.append(refusal)
        if refusals:
            raise refusals[0]
        root = self._target.variables.get("MKLROOT")
        where = f"in MKLROOT ({root}) or elsewhere" if root else "here"
        raise InputError("MKL", f"there is none {where}; load its module, set MKLROOT, or install {MKL_DEVELOPMENT}")

    def plan(self, flags: Flags) -> ProbePlan:
        parts, is_fortran = self._request.parts, self._compiler.is_fortran
        wanted: dict[ProbeStep, bool] = {
            "openmp": self._request.threads == "openmp",
            "product": True,
            "pivots": True,
            "complex": True,
            "fftw": "fftw" in parts,
            "fortran95": "lapack95" in parts,
            "blacs": "scalapack" in parts,
            "pdgemm": "scalapack" in parts,
        }
        steps = tuple(step for step, is_wanted in wanted.items() if is_wanted)
        macros = () if is_fortran else ("USE_HEADERS", "HIDDEN_RESULT")  # as mkl_blas.h declares it
        return ProbePlan(flags.compiler, flags.compile, flags.link, steps, macros, self._compiler.mpi_launcher)

    def _threading_layer(self) -> str:
        if self._request.threads != "openmp":
            return mkl.TBB_THREAD if self._request.threads == "tbb" else mkl.SEQUENTIAL
        if not self._compiler.vendor:
            raise self._refusal("MKL has no threading layer for its OpenMP; try --threads tbb or --threads none")
        return mkl.GNU_THREAD if self._compiler.vendor == "gnu" else mkl.INTEL_THREAD

    def _mpi(self) -> mkl.Mpi | None:
        if "scalapack" not in self._request.parts:
            return None
        if not self._compiler.mpi:
            raise self._refusal("ScaLAPACK needs the wrapper of Open MPI, MPICH or Intel MPI, as in --compiler mpif90")
        return self._compiler.mpi

    def _has_fortran95(self) -> bool:
        if "lapack95" not in self._request.parts:
            return False
        if not (self._compiler.is_fortran and self._compiler.vendor == "intel"):
            raise self._refusal(
                "MKL's lapack95 modules and archives are compiled for Intel Fortran, and serve no other compiler; "
                "use ifx, or call the Fortran 77 routines"
            )
        return True

    def _refusal(self, reason: str) -> InputError:
        return InputError(self._compiler.argv[0], reason)

    def _compile_flags(self, sdk: Sdk) -> Iterator[str]:
        if self._request.ilp64:
            yield "-DMKL_ILP64"
            if self._compiler.is_fortran:
                yield "-i8" if self._compiler.vendor == "intel" else "-fdefault-integer-8"
        folders = [sdk.include] if sdk.include or not self._compiler.is_fortran else []
        if "fftw" in self._request.parts:
            folders.append(self._sdks.fftw_headers(sdk))
        if self._choice.fortran95:
            folders.append(self._sdks.fortran95_modules(sdk, self._request.ilp64))
        if not all(folders):
            raise _lacking(sdk, "headers", MKL_HEADERS)
        yield from (f"-I{folder}" for folder in folders)

    def _link_flags(self, sdk: Sdk) -> tuple[str, ...]:
        if lacking := self._choice.lacking_in(sdk):
            is_archive = self._request.static or self._choice.fortran95
            raise _lacking(sdk, lacking[0] + (".a" if is_archive else ".so"), MKL_ARCHIVES if is_archive else None)
        flags = mkl_line.link_flags(sdk, self._choice, self._runtime_flags(sdk))
        to_mpi = mkl_line.run_path(self._compiler.mpi_folder) if self._compiler.mpi_folder else ()
        over_the_path = ["-Wl,--disable-new-dtags"] if self._is_shadowed(sdk) else []  # an RPATH comes before it
        return (*flags, *(flag for flag in to_mpi if flag not in flags), *over_the_path)

    def _is_shadowed(self, sdk: Sdk) -> bool:
        """Whether LD_LIBRARY_PATH would give the program another MKL than the one that it is linked to."""
        target, linked = self._target, sdk.file(mkl.CORE, static=self._request.static)
        if not (linked and (core := target.binaries.get(linked)) and core.soname):
            return False
        folders = filter(None, target.variables.get("LD_LIBRARY_PATH", "").split(":"))
        first = next(filter(target.fs.is_file, (target.absolute(f"{at}/{core.soname}") for at in folders)), linked)
        return target.fs.resolved(first) != target.fs.resolved(linked)

    def _runtime_flags(self, sdk: Sdk) -> list[str]:
        layer, vendor = self._choice.threading, self._compiler.vendor
        if layer == mkl.SEQUENTIAL:
            return []
        if layer == mkl.GNU_THREAD:
            return [mkl.GNU_OPENMP.link_flag]
        if layer == mkl.INTEL_THREAD and self._compiler.own_openmp:  # the one that -fopenmp adds, so there is only one
            return [self._compiler.own_openmp]
        if path := self._sdks.runtime_for(sdk, layer):
            return [path, *self._cxx_runtime(path)] if layer == mkl.TBB_THREAD else [path]
        if layer == mkl.INTEL_THREAD and vendor == "intel":
            return [mkl.INTEL_OPENMP.link_flag]
        runtime = "libtbb" if layer == mkl.TBB_THREAD else mkl.INTEL_OPENMP.stem
        raise InputError(sdk.title, f"{layer} needs {runtime}, which is not here; install it, or use --threads none")

    def _cxx_runtime(self, tbb: str) -> list[str]:
        """conda's TBB needs the libstdc++ beside it, and MKL's layer would load the system's older one first."""
        folder = posixpath.dirname(tbb)
        if not layouts.is_system_folder(folder) and self._target.fs.is_file(own := f"{folder}/libstdc++.so.6"):
            return [own]
        return ["-lstdc++"] if self._request.static else []


def _lacking(sdk: Sdk, what: str, package: str | None) -> InputError:
    advice = f"; install {package} of the same release" if package else ""
    return InputError(sdk.title, f"the one in {sdk.root} has no {what}{advice}")
