"""Compose the flags that link MKL. `flags` prints them, and fixes put them into a line."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mkldoctor.atlas import layouts, mkl
from mkldoctor.build.model import Link, Sdk

SYSTEM_LIBRARIES = ("-lpthread", "-lm", "-ldl")
KEEP_ALL = "-Wl,--no-as-needed"  # MKL's layers need each other without declaring it


class MklChoice(NamedTuple):
    """One way to link MKL's layers."""

    gfortran: bool = False  # complex results come back as gfortran takes them
    ilp64: bool = False
    threading: str = mkl.SEQUENTIAL
    static: bool = False
    mpi: mkl.Mpi | None = None  # for ScaLAPACK
    fortran95: bool = False

    @classmethod
    def suiting(cls, link: Link) -> MklChoice:
        """The one that agrees with the line's code and its OpenMP runtime."""
        width = link.callers.width
        if link.stems & set(mkl.KMP_STEMS):
            threading = mkl.INTEL_THREAD
        else:
            threading = mkl.GNU_THREAD if link.uses_gnu_openmp else mkl.SEQUENTIAL
        is_wide = bool(width and width.bits == 64)
        return cls(link.wants_gfortran_layer, is_wide, threading, static=link.line.has("-static", "-static-pie"))

    @property
    def layers(self) -> dict[mkl.LayerKind, str]:
        interface = mkl.interface_layer(gfortran=self.gfortran, ilp64=self.ilp64)
        return {"interface": interface, "threading": self.threading, "core": mkl.CORE}

    @property
    def stems(self) -> list[str]:
        """In link order."""
        stems = list(self.layers.values())
        if self.mpi:
            stems = [mkl.of_width(mkl.SCALAPACK, self.ilp64), *stems, mkl.blacs(self.mpi, self.ilp64)]
        if self.fortran95:
            stems = [*(mkl.of_width(name, self.ilp64) for name in mkl.FORTRAN_95), *stems]
        return stems

    def lacking_in(self, sdk: Sdk) -> list[str]:
        return [name for name in self.stems if not sdk.file(name, static=self.static)]


def link_flags(sdk: Sdk, choice: MklChoice, runtime: Sequence[str] = (), run_folders: Iterable[str] = ()) -> list[str]:
    """For an SDK that lacks nothing. `runtime` links what the threading layer runs on, and `run_folders` are known.

    Libraries are given by their paths, which need no unversioned name and change no other library's search.
    """
    paths = [path for name in choice.stems if (path := sdk.file(name, static=choice.static))]
    is_static = (sdk.file(mkl.CORE, static=choice.static) or "").endswith(".a")
    libraries = ["-Wl,--start-group", *paths, "-Wl,--end-group"] if is_static else [KEEP_ALL, *paths]
    shared = [word for word in (*paths, *runtime) if word.startswith("/") and not word.endswith(".a")]
    folders = dict.fromkeys(map(posixpath.dirname, shared))
    run_paths = [flag for folder in folders for flag in run_path(folder, run_folders)]
    return [*libraries, *runtime, *run_paths, *SYSTEM_LIBRARIES]


def run_path(folder: str, known: Iterable[str] = ()) -> tuple[str, ...]:
    """So that the result also loads, with no LD_LIBRARY_PATH."""
    return () if layouts.is_system_folder(folder) or folder in known else (f"-Wl,-rpath,{folder}",)
