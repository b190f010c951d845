"""What MKL opens at its first call: the layers behind libmkl_rt, an OpenMP runtime, and CPU kernels.

The order and the places were traced from real releases, 2019 to 2026.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from mkldoctor.atlas import frameworks, mkl
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.elf import Binary, ElfError
from mkldoctor.elf.embedded_versions import suffix_of_mkl_core
from mkldoctor.loader.outcomes import Loaded, NotFound, Route, Unresolved
from mkldoctor.loader.process import Process
from mkldoctor.text import version_key

_STANDARD_NAMES = ("libblas.", "libcblas.", "liblapack.", "liblapacke.")
_DISPATCHERS_OWN = re.compile(rb"_layer|^_", re.I)
# Among MKL's functions, in C's spelling or Fortran's: vector math, statistics and data fitting; and those that compute
# nothing, and so need no kernel.
_VECTOR_MATH = re.compile(rb"(?!vml)v|df[sdi]?(new|edit|query|construct|interp|integr|search|delete)", re.I)
_SERVICE = re.compile(
    rb"vml|mkl_(get|set|domain|cbwr|free|[mc]alloc|realloc|mem|verbose|finalize)|d?second|dsecnd", re.I
)
_CHOOSES_LAYER = {b"MKL_Set_Threading_Layer", b"mkl_set_threading_layer", b"mkl_set_threading_layer_"}


class NoKernel(NamedTuple):
    requester: Loaded  # the core
    names: tuple[str, ...]


def library_stem(loaded: Loaded) -> str:
    return stem(_true_name(loaded))


def _true_name(loaded: Loaded) -> str:
    name = loaded.binary.soname or loaded.path
    return (name.startswith(_STANDARD_NAMES) and _dispatchers_name(loaded.binary)) or name


@lru_cache(maxsize=16)
def _dispatchers_name(binary: Binary) -> str | None:
    """What a libmkl_rt was built as. A copy may have the soname of another generation, or of a BLAS."""
    with suppress(ElfError, OSError):
        if binary.symbols.defines("MKL_Set_Threading_Layer") and (suffix := suffix_of_mkl_core(binary)):
            return mkl.RT + suffix
    return None


def is_mkl_service(loaded: Loaded) -> bool:
    return posixpath.basename(loaded.path).startswith(frameworks.MKL_SERVICE_INIT)


class MklRuntime:
    def __init__(self, process: Process, describer: Describer, variables: Mapping[str, str]) -> None:
        self._process = process
        self._describer = describer
        self._variables = variables
        self._bits = process.program.binary.architecture.bits
        self._started: set[Loaded] = set()
        self.failures: list[NotFound | NoKernel | Unresolved] = []

    def first_call(self) -> None:
        self.pick_layers()
        self._start_each(mkl.CORE, self._open_kernels)

    def pick_layers(self) -> None:
        self._start_each(mkl.RT, self._open_layers)

    def _start_each(self, wanted: str, start: Callable[[Loaded], None]) -> None:
        for loaded in self._loaded(wanted):
            if loaded not in self._started:
                self._started.add(loaded)
                start(loaded)

    def _loaded(self, wanted: str) -> list[Loaded]:
        members = self._process.loaded.values()
        return [loaded for loaded in members if wanted in _true_name(loaded) and library_stem(loaded) == wanted]

    def _open_layers(self, dispatcher: Loaded) -> None:
        own_name = _dispatchers_name(dispatcher.binary)
        suffix = mkl.suffix(own_name) if own_name else _suffix(dispatcher)
        layer = mkl.THREADING_LAYERS[self._threading_layer(dispatcher)] + suffix
        if not self._require(mkl.CORE + suffix, dispatcher):
            return
        runtime = self._open_runtime(layer, dispatcher)
        threading = self._require(layer, dispatcher)
        interface = self._require(mkl.interface_asked_for(self._variables, self._bits) + suffix, dispatcher)
        if interface and interface.origin != dispatcher.origin:
            self._check_forwarding(dispatcher)
        unresolved = [failure.requester for failure in self._process.failures if isinstance(failure, Unresolved)]
        if isinstance(runtime, NotFound) and threading in unresolved:  # MKL itself carries on without one
            self.failures.append(runtime)

    def _check_forwarding(self, dispatcher: Loaded) -> None:
        """libmkl_rt only passes each call on, and layers from elsewhere may be too old to have it."""
        members = self._process.loaded.values()
        layers = [loaded for loaded in members if loaded is not dispatcher and mkl.is_part(library_stem(loaded))]
        callers = (loaded for loaded in members if dispatcher in loaded.dependencies.values())
        left = dispatcher.binary.symbols.exported(
            {name for loaded in callers for name in loaded.binary.symbols.imports}
        )
        for layer in layers:
            left = layer.binary.symbols.lacking(left)
        if lacking := sorted(os.fsdecode(name) for name in left if not _DISPATCHERS_OWN.search(name)):
            self.failures.append(Unresolved(dispatcher, tuple(lacking), lazy=True))

    def _threading_layer(self, dispatcher: Loaded) -> str:
        release = self._release(dispatcher)
        asked = mkl.threading_asked_for(self._variables, release)
        if asked and asked != "INTEL":
            return asked
        value = self._variables.get("MKL_THREADING_LAYER", "").upper()  # as mkl-service reads it
        members = self._process.loaded.values()
        if any(map(is_mkl_service, members)) and "MKL_SERVICE_FORCE_INTEL" not in self._variables:
            provider = self._process.provider("omp_get_num_threads")
            if provider and "libiomp5" not in provider.path and value in ("", "INTEL"):
                return value or "GNU"  # where it was told INTEL, mkl-service stops
        elif not value and any(_CHOOSES_LAYER & member.binary.symbols.imports for member in members):
            return "SEQUENTIAL"  # the program picks its own, so take the one that cannot be at fault
        if self._process.named("libgomp.so.1") and mkl.is_from(release, mkl.SEES_LIBGOMP_FROM):
            return "GNU"
        return "INTEL"

    def _release(self, part: Loaded) -> tuple[int, ...]:
        return version_key(self._describer.library(part.path).version or "")

    def _open_runtime(self, layer: str, dispatcher: Loaded) -> Loaded | NotFound | None:
        runtime = mkl.runtime_of(layer)
        if not runtime or runtime.is_declared:
            return None
        if stem(layer) == mkl.GNU_THREAD and (loaded := self._process.named(runtime.soname)):
            return self._process.dlopen(loaded.path, dispatcher, is_global=True, lazy=True)
        return self._open(runtime.soname, dispatcher, f"{dispatcher.origin}/{mkl.RUNTIME_FOLDER}")

    def _open_kernels(self, core: Loaded) -> None:
        if self._bits == 32:
            return
        cpu = self._process.target.cpu
        for vector_math in (False, True) if self._calls_vector_math() else (False,):
            kernels = mkl.kernels_for(
                cpu.flags,
                is_intel=cpu.is_intel,
                vector_math=vector_math,
                variables=self._variables,
                release=self._release(core),
            )
            names = [kernel + _suffix(core) for kernel in kernels]
            is_missing = all(isinstance(self._open(name, core), NotFound) for name in names)
            if is_missing and (vector_math or not self._calls_only_vector_math()):
                self.failures.append(NoKernel(core, tuple(names)))

    def _calls_vector_math(self) -> bool:
        entries = self._entry_points()
        callers = (loaded for loaded in self._outsiders() if not entries.isdisjoint(loaded.dependencies.values()))
        names = {name for caller in callers for name in filter(_VECTOR_MATH.match, caller.binary.symbols.imports)}
        return any(entry.binary.symbols.exported(names) for entry in entries)

    def _calls_only_vector_math(self) -> bool:
        entries = self._entry_points()
        if any(entry.opened_at_run_time and entry.requester not in entries for entry in entries):
            return False  # whoever opened it looks functions up by name
        imports = {name for loaded in self._outsiders() for name in loaded.binary.symbols.imports}
        calls = [name for entry in entries for name in entry.binary.symbols.exported(imports)]
        computing = [name for name in calls if not _SERVICE.match(name)]
        return bool(computing) and all(map(_VECTOR_MATH.match, computing))

    def _entry_points(self) -> set[Loaded]:
        """The parts of MKL that other files call."""
        parts = (loaded for loaded in self._process.loaded.values() if _is_mkl(loaded))
        return {
            part for part in parts if library_stem(part) == mkl.RT or mkl.layer_kind(library_stem(part)) == "interface"
        }

    def _outsiders(self) -> list[Loaded]:
        """The files that may call it, which include its cluster and SYCL parts."""
        members = self._process.loaded.values()
        return [loaded for loaded in members if not _is_mkl(loaded) or mkl.is_linked_beside_rt(library_stem(loaded))]

    def _require(self, name: str, caller: Loaded) -> Loaded | None:
        opened = self._open(name, caller)
        if isinstance(opened, NotFound):
            self.failures.append(opened)
            return None
        return opened

    def _open(self, name: str, caller: Loaded, *more_folders: str) -> Loaded | NotFound | None:
        """None if a file was there but could not be loaded, which the process has noted."""
        folders = (caller.origin, self._process.program.origin, *more_folders)
        tried: list[tuple[str, Route]] = []
        for spelling in (*(f"{folder}/{name}" for folder in folders), name):
            found = self._process.locate(spelling, caller)
            if not isinstance(found, NotFound):
                return self._process.dlopen(spelling, caller, is_global=True, lazy=True)
            tried += found.tried
        return NotFound(caller, name, tuple(tried))


def _is_mkl(loaded: Loaded) -> bool:
    return mkl.is_part(_true_name(loaded))


def _suffix(loaded: Loaded) -> str:
    return mkl.suffix(_true_name(loaded) if loaded.binary.soname else "")
