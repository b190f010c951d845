"""What a line asks for under another name, and MKL can supply: `-qmkl`, FFTW, (Sca)LAPACK, the Fortran 95 modules."""

from __future__ import annotations

import re
from typing import Literal

from mkldoctor.atlas import mkl
from mkldoctor.build.facts import MklStandIn
from mkldoctor.build.model import Build, Link, LinkInput, Sdk
from mkldoctor.build.sdks import SdkFinder

_FFTW_LIBRARY = re.compile(r"libfftw3f?(_threads|_omp)?")  # MKL has no long double, and no MPI without building it
_SCALAPACK_LIBRARY = re.compile(r"lib(scalapack|blacs\w*)(-\w+)?")
_FFTW_ERROR = re.compile(r"\b(fftw3\.(?:h|f03|f))\b.*(?:No such file|not found)|open included? file .(fftw3\.f(?:03)?)")
_FFTW_SYMBOL = re.compile(r"undefined (?:reference to|symbol:) .?([sd]?fftwf?_(?!mpi)\w+)")
_FORTRAN95_ERROR = re.compile(
    r"(?i)\b((?:lapack95|blas95|f95_precision)\.mod)|\[(lapack95|blas95)\]|undefined .{1,16}?(\w+_(?:f|mkl)95_)\b"
)


def stand_in(sdks: SdkFinder, build: Build, link: Link, errors: str) -> MklStandIn | None:
    """`errors` is what the compiler printed, if the line has been run and failed."""
    option = link.line.mkl_option
    if option and (link.compiler in ("gnu", "llvm") or re.search(f"(?i)(unknown|unrecognized).*{option}", errors)):
        sdk = _mkl(sdks, link)
        runtime = sdks.runtime_for(sdk, mkl.INTEL_THREAD) if sdk else None
        return MklStandIn(build, link, "option", option, (option,), sdk, intel_openmp=runtime)
    if not errors:
        return None
    if found := _FORTRAN95_ERROR.search(errors):
        sdk = _mkl(sdks, link)
        modules = sdk and sdks.fortran95_modules(sdk, link.wants_ilp64)
        return MklStandIn(build, link, "fortran95", found[found.lastindex or 0], (), sdk, modules)
    return _for_absent_libraries(sdks, build, link, errors)


def _for_absent_libraries(sdks: SdkFinder, build: Build, link: Link, errors: str) -> MklStandIn | None:
    absent = [library for library in link.inputs if library.stem and not library.path]
    fftw = [library for library in absent if _FFTW_LIBRARY.fullmatch(library.stem)]
    blas = [library for library in absent if library.family == "blas"]
    cluster = [library for library in absent if link.mpi and _SCALAPACK_LIBRARY.fullmatch(library.stem)]
    named = [library for library in (*fftw, *cluster, *blas) if re.search(f"find.*{re.escape(library.word)}", errors)]
    found = _FFTW_ERROR.search(errors) or _FFTW_SYMBOL.search(errors)
    wants_fftw = bool(found or set(named) & set(fftw))
    sought = [LinkInput("", "libfftw3")] if wants_fftw else named
    if not sought or any(_is_installed(sdks, library) for library in sought) or not (sdk := _mkl(sdks, link)):
        return None
    what = found[found.lastindex or 0] if found else named[0].word
    words = tuple(library.word for library in (*fftw, *cluster, *blas))
    kind: Literal["fftw", "blas"] = "fftw" if wants_fftw else "blas"
    return MklStandIn(build, link, kind, what, words, sdk, sdks.fftw_headers(sdk), with_scalapack=bool(cluster))


def _is_installed(sdks: SdkFinder, library: LinkInput) -> bool:
    """With the name that development packages give it. Then the line lacks only a folder."""
    return any(path.endswith(".so") for path in sdks.finder.installed(library.stem))


def _mkl(sdks: SdkFinder, link: Link) -> Sdk | None:
    linked = (sdks.of_library(library.path) for library in link.of_family("mkl") if library.path)
    return next(linked, None) or next((sdk for sdk, _ in sdks.mkl_installs()), None)
