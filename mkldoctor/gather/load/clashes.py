"""Libraries that all load, but do not work together in one process."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from mkldoctor.atlas.products import MKL_KERNEL, is_math_library, product_of, stem
from mkldoctor.facts.base import Fact
from mkldoctor.facts.load import Member
from mkldoctor.facts.process import IgnoredPreloads, InterfaceClash, MixedMkl, SeveralOpenMp, ThreadingClash
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.load.causes import victims
from mkldoctor.gather.load.mkl import is_mkl_service, library_stem
from mkldoctor.gather.load.simulate import Run
from mkldoctor.loader import Loaded, Unloadable

KMP_RUNTIMES = ("intel-openmp", "llvm-openmp")  # one code base, which refuses to start twice
_LP64_NAMES = ("libblas", "libcblas", "liblapack", "liblapacke")
_LP64_PACKAGES = ("numpy", "scipy")


class Clashes:
    def __init__(self, describer: Describer, runs: Sequence[Run]) -> None:
        self._describer = describer
        self._runs = runs

    def facts(self) -> Iterator[Fact]:
        yield from self._ignored_preloads()
        for common, runtimes, _ in self._each(self._kmp_runtimes):
            yield SeveralOpenMp(**common, runtimes=runtimes)
        for common, (gnu, layer), run in self._each(self._gnu_under_intel_layer):
            by_dispatcher = bool(layer.brought_by and stem(layer.brought_by.real_path) == "libmkl_rt")
            has_service = any(map(is_mkl_service, run.process.loaded.values()))
            common["needed_by"] = (layer.library, *filter(None, [layer.brought_by]))
            yield ThreadingClash(
                **common, gnu=gnu, chosen_at_run_time=by_dispatcher, stopped_by_mkl_service=has_service
            )
        for common, layers, _ in self._each(self._mixed_layers):
            yield MixedMkl(**common, layers=layers)
        for common, _, _ in list(self._each(self._lp64_callers))[:1]:
            yield InterfaceClash(**common)

    def _each(
        self, find: Callable[[Run, list[Loaded]], list[Loaded]]
    ) -> Iterator[tuple[dict[str, Any], tuple[Member, ...], Run]]:
        """One entry for each distinct set of culprits, however many processes have it."""
        groups: dict[tuple[object, ...], tuple[list[Loaded], list[Run]]] = {}
        for run in self._runs:
            math = [loaded for loaded in run.process.loaded.values() if is_math_library(loaded.path)]
            if math and not run.failures and (culprits := find(run, math)):
                groups.setdefault(tuple(loaded.binary for loaded in culprits), (culprits, []))[1].append(run)
        for culprits, runs in groups.values():
            members = tuple(map(self._describer.member, culprits))
            needed_by = tuple(member.library for member in members)
            yield {"victims": victims(runs), "setup": self._describer.setup, "needed_by": needed_by}, members, runs[0]

    def _kmp_runtimes(self, run: Run, math: list[Loaded]) -> list[Loaded]:
        runtimes = [
            one for one in math if (product := self._describer.product(one.path)) and product.key in KMP_RUNTIMES
        ]
        return runtimes if len(runtimes) > 1 else []

    def _gnu_under_intel_layer(self, run: Run, math: list[Loaded]) -> list[Loaded]:
        for layer in (one for one in math if library_stem(one) == "libmkl_intel_thread"):
            provider = run.process.provider("omp_get_thread_num", layer)
            if provider and (product := self._describer.product(provider.path)) and product.key == "gnu-openmp":
                return [provider, layer]
        return []

    def _mixed_layers(self, run: Run, math: list[Loaded]) -> list[Loaded]:
        layers = [
            one
            for one in math
            if library_stem(one).startswith("libmkl_") and not MKL_KERNEL.fullmatch(library_stem(one))
        ]
        homes = {(self._describer.real(one.origin), (one.binary.soname or "").partition(".so")[2]) for one in layers}
        if len(homes) < 2:
            return []
        versions = {version for one in layers if (version := self._describer.version(one.path))}
        return layers if len({tuple(version.split(".")[:2]) for version in versions}) > 1 else []

    def _lp64_callers(self, run: Run, math: list[Loaded]) -> list[Loaded]:
        members = run.process.loaded.values()
        if not any(library_stem(one).endswith("_ilp64") and one.opened_at_run_time for one in math):
            return []
        if any(map(is_mkl_service, members)) or self._describer.target.packages.named("mkl-service"):  # it forces LP64
            return []
        by_convention = posixpath.basename(run.root.package or "") in _LP64_PACKAGES
        dispatchers = [
            one for one in math if library_stem(one) == "libmkl_rt" and one.requester and not one.opened_at_run_time
        ]
        return [one for one in dispatchers if by_convention or stem(one.name) in _LP64_NAMES]

    def _ignored_preloads(self) -> Iterator[IgnoredPreloads]:
        run = next((run for run in self._runs if run.process.ignored_preloads), None)
        if run is None:
            return
        ignored, fs = run.process.ignored_preloads, self._describer.target.fs
        entries = tuple((route, one.reason if isinstance(one, Unloadable) else "not found") for route, one in ignored)
        folders = [posixpath.split(route.entry) for route, _ in ignored if route.entry.startswith("/")]
        versioned = [f"{at}/{other}" for at, name in folders for other in fs.names(at) if other.startswith(f"{name}.")]
        is_math = any(product_of(route.entry) for route, _ in ignored)
        yield IgnoredPreloads(victims([run], is_math), self._describer.setup, (), entries, tuple(versioned))
