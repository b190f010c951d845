"""Turn one cause into a fact, with all that the rules need to judge it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from mkldoctor.atlas.products import MKL_KERNEL, is_math_library, product_of, stem
from mkldoctor.atlas.releases import releases_with_file
from mkldoctor.atlas.symbols import family_of
from mkldoctor.elf import Binary, ElfError
from mkldoctor.facts import load as facts
from mkldoctor.facts.base import Library
from mkldoctor.facts.process import MissingKernels
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.load.causes import Cause, expected_provider
from mkldoctor.gather.load.mkl import NoKernel, library_stem
from mkldoctor.gather.seek import Seeker
from mkldoctor.loader import Loaded, MissingVersions, NotFound, Step, Unloadable, Unresolved

_MOST_COPIES = 3
_PROVIDERS = {
    "mkl": ("libmkl_rt", "libmklml_intel"),
    "blas": ("libopenblas", "libmkl_rt", "libcblas", "libblas", "liblapacke", "liblapack"),
    "onednn": ("libdnnl", "libmkldnn"),
    "openmp": ("libgomp", "libiomp5", "libomp"),
}


class Enquiry:
    def __init__(self, cause: Cause, describer: Describer, seeker: Seeker) -> None:
        self._cases = cause.cases
        self._first = cause.cases[0]
        self._process = self._first.run.process
        self._describer = describer
        self._target = describer.target
        self._seeker = seeker
        # Looking around takes time, which a failure that is only mentioned does not deserve.
        self._looks_around = (cause.victims.is_math or cause.victims.named) and not cause.victims.optional
        self._requesters = list(
            {case.failure.requester.binary: case.failure.requester for case in cause.cases}.values()
        )
        needed_by = [self._shown(requester) for requester in self._requesters]
        self._common: dict[str, Any] = {"victims": cause.victims, "setup": describer.setup}
        self._common["needed_by"] = tuple(dict.fromkeys(needed_by))

    def fact(self) -> facts.LoadFailure:
        failure = self._first.failure
        if isinstance(failure, NotFound):
            return self._missing_library(failure)
        if isinstance(failure, Unloadable):
            intact = self._copies(failure.name, lambda _: True)
            library = self._describer.library(failure.path)
            return facts.DamagedLibrary(
                **self._common, library=library, reason=failure.reason, route=failure.route, intact=intact
            )
        if isinstance(failure, MissingVersions):
            return self._missing_versions(failure)
        if isinstance(failure, Unresolved):
            return self._missing_symbols(failure)
        if isinstance(failure, NoKernel):
            return self._missing_kernels(failure)
        return facts.ExecutableStackRefused(**self._common, libc=str(self._process.search.libc))

    def _missing_library(self, failure: NotFound) -> facts.MissingLibrary:
        fs, failures = self._target.fs, [case.failure for case in self._cases if isinstance(case.failure, NotFound)]
        tried = dict(place for one in failures for place in one.tried)
        links = {self._describer.tidy(path): self._describer.real(path) for path in tried if fs.link_target(path)}
        dangling = {link: end for link, end in links.items() if not fs.exists(link)}
        names = tuple(dict.fromkeys(map(posixpath.basename, dangling.values() or (one.name for one in failures))))
        lost = next(filter(None, map(self._target.packages.lost, names)), None)
        present = [
            (path, binary, route) for path, route in tried.items() if (binary := self._target.binaries.get(path))
        ]
        folders = list(dict.fromkeys(posixpath.dirname(self._describer.tidy(path)) for path in tried))
        copies = self._copies(names[0], lambda _: True, folders, most=10)
        return facts.MissingLibrary(
            **self._common,
            names=names,
            symbols=self._wanted_from(names[0]),
            searched=tuple(
                dict.fromkeys(
                    posixpath.dirname(self._describer.tidy(path))
                    for path, route in tried.items()
                    if route.step not in (Step.CACHE, Step.DEFAULT) and fs.is_dir(posixpath.dirname(path))
                )
            ),
            opened_by_mkl=library_stem(failure.requester) == "libmkl_rt",
            elsewhere=tuple(copy for copy in copies if all(fs.is_file(f"{copy.folder}/{name}") for name in names))[
                :_MOST_COPIES
            ],
            generations=self._generations(names[0], folders),
            foreign=tuple((self._describer.tidy(path), binary.architecture, route) for path, binary, route in present),
            architecture=self._process.program.binary.architecture,
            dangling=tuple(dangling.items()),
            lost=(lost[1], self._describer.owner(lost[0])) if lost else None,
            wants_glibc_on_musl=self._wants_glibc_on_musl(failure.name),
        )

    def _missing_versions(self, failure: MissingVersions) -> facts.MissingVersions:
        wanted = (case.failure.versions for case in self._cases if isinstance(case.failure, MissingVersions))
        versions = tuple(dict.fromkeys(version for group in wanted for version in group))
        wrong_copy = self._wrong_copy(failure.provider, lambda binary: set(versions) <= set(binary.symbols.versions))
        return facts.MissingVersions(
            **self._common, **wrong_copy, lacking=versions, libc=str(self._process.search.libc)
        )

    def _missing_symbols(self, failure: Unresolved) -> facts.MissingSymbols:
        failures = [case.failure for case in self._cases if isinstance(case.failure, Unresolved)]
        symbols = tuple(
            dict.fromkeys(name for one in sorted(failures, key=lambda one: one.lazy) for name in one.symbols)
        )

        def has_them(binary: Binary) -> bool:
            return all(binary.symbols.defines(symbol) for symbol in symbols[:50])

        scope = self._process.scope(failure.requester)
        expected = expected_provider(self._first)
        suspects = [*filter(None, [expected]), *(one for one in scope if _is_sibling(one, expected))]
        suspects += [] if expected else failure.requester.dependencies.values()
        shadowed = next((suspect for suspect in suspects if self._better_than(suspect, has_them)), None)
        members = list(self._process.loaded.values())
        providers = (
            copy
            for name in _PROVIDERS.get(self._first.family or "", ())
            for copy in self._copies(name, has_them, any_suffix=True)
        )
        return facts.MissingSymbols(
            **self._common,
            **self._wrong_copy(shadowed or expected, has_them),
            lacking=symbols,
            family=self._first.family,
            lazy=all(one.lazy for one in failures),
            linked=self._libraries(one for one in members if is_math_library(one.path)),
            private=self._libraries(
                one for one in members if one not in scope and one.binary.symbols.defines(symbols[0])
            ),
            providers=tuple(providers),
            layers=tuple(self._describer.member(one) for one in members if library_stem(one).startswith("libmkl_")),
            linkers=tuple(
                dict.fromkeys(
                    self._shown(one)
                    for case in self._cases
                    for one in case.run.process.loaded.values()
                    if _links_layers(one)
                )
            ),
            wants_glibc_on_musl=self._wants_glibc_on_musl(""),
        )

    def _missing_kernels(self, failure: NoKernel) -> MissingKernels:
        core = self._describer.library(failure.requester.path)
        lost = next(filter(None, map(self._target.packages.lost, failure.names)), None)
        gone = [path for path in (lost[0].libraries if lost else ()) if not self._target.fs.exists(path)]
        kernels = [posixpath.basename(path) for path in gone if MKL_KERNEL.fullmatch(stem(path))]
        return MissingKernels(
            **self._common,
            missing=tuple(dict.fromkeys([*failure.names, *kernels])),
            lost_by=self._describer.owner(lost[0]) if lost else None,
            complete=tuple(
                copy for copy in self._copies(failure.names[-1], lambda _: True) if copy.version == core.version
            ),
        )

    def _wrong_copy(self, loaded: Loaded | None, suffices: Callable[[Binary], bool]) -> dict[str, Any]:
        if loaded is None:
            return {"loaded": None, "route": None, "better": (), "already_loaded_by": None, "holder": None}
        first = loaded.requester
        is_earlier = (
            first and first not in self._requesters and loaded.route.step not in (Step.PRELOAD, Step.PRELOAD_FILE)
        )
        return {
            "loaded": self._describer.library(loaded.path),
            "route": loaded.route,
            "holder": self._describer.library(loaded.route.holder) if loaded.route.holder else None,
            "better": self._better_than(loaded, suffices),
            "already_loaded_by": self._describer.tidy(first.path) if first and is_earlier else None,
        }

    def _better_than(self, loaded: Loaded, suffices: Callable[[Binary], bool]) -> tuple[Library, ...]:
        requester = self._first.failure.requester
        name = next(
            (name for name, one in requester.dependencies.items() if one is loaded), posixpath.basename(loaded.name)
        )
        if (product := product_of(name)) and product.key == "glibc":  # one libc cannot stand in for another
            return ()
        places = self._process.search.candidates(name, requester, self._process.program)
        return self._copies(name, suffices, [posixpath.dirname(path) for path, _ in places])

    def _copies(
        self,
        name: str,
        suffices: Callable[[Binary], bool],
        folders: Sequence[str] = (),
        *,
        any_suffix: bool = False,
        most: int = _MOST_COPIES,
    ) -> tuple[Library, ...]:
        """Sound files of this name, and of the process's architecture."""
        if not self._looks_around:
            return ()
        near = [self._describer.tidy(path) for path in (self._requesters[0].path, self._first.run.root.file)]
        found: dict[Binary, str] = {}
        for path in self._seeker.copies(stem(name), near, folders):
            binary = (
                self._target.binaries.get(path) if any_suffix or path.endswith(f"/{posixpath.basename(name)}") else None
            )
            try:
                if binary and binary.architecture == self._process.program.binary.architecture and suffices(binary):
                    is_soname = posixpath.basename(path) == binary.soname
                    found[binary] = path if binary not in found or (any_suffix and is_soname) else found[binary]
            except ElfError:
                continue
        return tuple(map(self._describer.library, islice(found.values(), most)))

    def _generations(self, name: str, folders: Sequence[str]) -> tuple[Library, ...]:
        others = self._copies(name, lambda binary: binary.soname != name, folders, any_suffix=True)
        return tuple(other for other in others if other.name.partition(".so")[0] == name.partition(".so")[0])

    def _wanted_from(self, name: str) -> tuple[str, ...]:
        releases, product = releases_with_file(name), product_of(name)
        if not (releases and product and self._looks_around):
            return ()
        imports = {os.fsdecode(symbol) for requester in self._requesters for symbol in requester.binary.symbols.imports}
        likely = sorted(symbol for symbol in imports if not symbol.startswith(("_Z", "Py", "_Py")))[:2000]
        return tuple(symbol for symbol in likely if any(r.exports(symbol) for r in releases) and family_of(symbol))

    def _wants_glibc_on_musl(self, name: str) -> bool:
        if not self._process.search.libc.is_musl and not self._target.fs.glob("/lib", "ld-musl-*"):
            return False
        built_for_glibc = any("libc.so.6" in requester.binary.needed for requester in self._requesters)
        return built_for_glibc and ("ld-linux" in name or (not name and self._process.search.libc.is_musl))

    def _shown(self, loaded: Loaded) -> Library:
        """The stand-in for an unknown program is no file, so its library speaks for it."""
        is_stand_in = loaded.requester is None and loaded.binary.image is None
        return self._describer.library(self._first.run.root.file if is_stand_in else loaded.path)

    def _libraries(self, members: Iterable[Loaded]) -> tuple[Library, ...]:
        return tuple(self._describer.library(member.path) for member in members)


def _is_sibling(loaded: Loaded, expected: Loaded | None) -> bool:
    return (
        bool(expected)
        and loaded is not expected
        and product_of(loaded.path) == product_of(expected.path if expected else "")
    )


def _links_layers(loaded: Loaded) -> bool:
    layers = [name for name in loaded.binary.needed if name.startswith("libmkl_") and stem(name) != "libmkl_rt"]
    return bool(layers) and not library_stem(loaded).startswith("libmkl_")
