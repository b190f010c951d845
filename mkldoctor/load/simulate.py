"""Run each root through the loader model."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.elf import Binary, ElfError, Symbols
from mkldoctor.errors import reason_of
from mkldoctor.finding import Unknown
from mkldoctor.load.mkl_dlopen import MklRuntime, NoKernel, is_mkl_service, library_stem
from mkldoctor.load.roots import Opening, Root
from mkldoctor.load.unreadable import split_off_unknown
from mkldoctor.loader.outcomes import Failure, Loaded, MissingVersions, NotFound, Unloadable, Unresolved
from mkldoctor.loader.process import Loader, Process

_INTERPRETERS = ("/lib64/ld-linux-*.so.*", "/lib/ld-linux*.so.*", "/lib/ld-musl-*.so.1")
_MKL_CANNOT_DO_WITHOUT = re.compile(r"mkl_|omp_|kmp|tbb", re.I)


class Simulation(NamedTuple):
    root: Root
    process: Process
    failures: list[Failure | NoKernel]
    disproved: list[Failure]  # in openings that were seen to work


class Simulator:
    def __init__(self, describer: Describer) -> None:
        self._describer = describer
        self._target = describer.target
        self._loader = Loader(self._target)
        self._started: dict[tuple[object, ...], Process] = {}
        self.unknown: list[Unknown] = []

    def run_all(self, roots: Iterable[Root]) -> list[Simulation]:
        runs = []
        for root in roots:
            try:
                runs.append(self.run(root))
            except (OSError, ElfError) as error:
                reason = reason_of(error) if isinstance(error, OSError) else str(error)
                cannot_start = root.program and not self._target.binaries.get(root.program)
                self.note(Unknown(root.program if root.program and cannot_start else root.file, reason, root.named))
        return runs

    def note(self, *gaps: Unknown) -> None:
        self.unknown += [gap for gap in dict.fromkeys(gaps) if gap not in self.unknown]

    def run(self, root: Root) -> Simulation:
        process = self._start(root)
        runtime = MklRuntime(process, self._describer, {**self._target.variables, **root.variables})
        disproved: list[Failure] = []
        for opening in root.openings:
            if opening.after_mkl_started:
                runtime.pick_layers()
            before = process.failures if opening.proven else []
            caller = ctypes_module(process) if opening.through_ctypes else None
            name = self._choose(opening, process, caller) if opening.names else opening.path
            opened = process.dlopen(name, caller, is_global=opening.is_global, lazy=opening.lazy)
            if opening.proven:
                disproved += [failure for failure in process.failures if failure not in before and not is_lazy(failure)]
            if opened and is_mkl_service(opened):  # it calls into MKL while it is imported
                runtime.first_call()
        runtime.first_call()
        failures = [*process.failures, *runtime.failures]
        # Without an interface layer, nothing can call into MKL at all.
        if not any(mkl.layer_kind(loaded.path) == "interface" for loaded in process.loaded.values()):
            failures = [failure for failure in failures if not (is_lazy(failure) and _is_mkl(failure.requester))]
        if root.kind == "layer":  # whoever links a layer brings the others, and an OpenMP runtime
            failures = [failure for failure in failures if not isinstance(failure, Unresolved)]
        failures, gaps = split_off_unknown(failures, process, named=root.named)
        self.note(*(gap._replace(subject=self._describer.tidy(gap.subject)) for gap in gaps))
        return Simulation(root, process, _causes(failures), disproved)

    def _choose(self, opening: Opening, process: Process, caller: Loaded | None) -> str:
        from mkldoctor.load.library_names import in_environment, likeliest, located

        found = located(opening.names, process, caller)
        if not found and opening.searches:
            found = in_environment(opening.names, self._target)
        return found or likeliest(opening.names, self._target)

    def _start(self, root: Root) -> Process:
        host = None if root.program else self._host(root.file)
        key = (root.program, host and host.interpreter)
        if key not in self._started:
            self._started[key] = self._loader.start(root.program or "/a program", host)
        return self._started[key].fork()

    def _host(self, library: str) -> Binary:
        """A bare C program, to stand for whichever one will load the library."""
        binary = self._target.binaries.get(library)
        if not self._interpreters:
            raise ElfError("there is no dynamic loader here to load it")
        fitting = (pair for pair in self._interpreters if binary and pair[1].architecture == binary.architecture)
        path, interpreter = next(fitting, self._interpreters[0])
        return Binary(Symbols(), interpreter.architecture, needed=("libc.so.6",), interpreter=path, is_program=True)

    @cached_property
    def _interpreters(self) -> list[tuple[str, Binary]]:
        paths = [path for pattern in _INTERPRETERS for path in self._target.fs.glob("/", pattern[1:])]
        return [(path, binary) for path in paths if (binary := self._target.binaries.get(path))]


def with_first(root: Root, openings: Iterable[Opening]) -> Root:
    return root._replace(openings=tuple(dict.fromkeys((*openings, *root.openings))))


def _causes(failures: list[Failure | NoKernel]) -> list[Failure | NoKernel]:
    """Drop the symbols that a missing version explains, and the rare calls to libm and libatomic in MKL."""
    outdated = {failure.requester for failure in failures if isinstance(failure, MissingVersions)}
    kept: list[Failure | NoKernel] = []
    damaged = {failure.name for failure in failures if isinstance(failure, Unloadable)}
    for failure in failures:
        if isinstance(failure, NotFound) and failure.name in damaged:  # it counted on that copy being loaded
            continue
        if not isinstance(failure, Unresolved):
            kept.append(failure)
        elif failure.requester not in outdated:
            is_mkl = failure.lazy and mkl.is_behind_rt(library_stem(failure.requester))
            if symbols := tuple(name for name in failure.symbols if not is_mkl or _MKL_CANNOT_DO_WITHOUT.search(name)):
                kept.append(failure._replace(symbols=symbols))
    return kept


def _is_mkl(loaded: Loaded) -> bool:
    return mkl.is_part(library_stem(loaded))


def is_lazy(failure: Failure | NoKernel) -> bool:
    return isinstance(failure, Unresolved) and failure.lazy


def ctypes_module(process: Process) -> Loaded | None:
    return next(
        (loaded for loaded in process.loaded.values() if stem(posixpath.basename(loaded.path)).startswith("_ctypes")),
        None,
    )
