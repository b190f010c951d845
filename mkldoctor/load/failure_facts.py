"""Turn each cause of a failure, and each clash, into the fact that describes it."""

from __future__ import annotations

import posixpath

from mkldoctor.atlas.products import product_of
from mkldoctor.discovery.describe import Describer
from mkldoctor.load import missing_libraries, missing_symbols
from mkldoctor.load.clashes import Clash
from mkldoctor.load.facts import (
    ExecutableStackRefused,
    FortranClash,
    IgnoredPreloads,
    InterfaceClash,
    LoadFailure,
    MixedMkl,
    SeveralOpenMp,
    ThreadingClash,
)
from mkldoctor.load.failure_context import FailureContext
from mkldoctor.load.grouping import affected_processes
from mkldoctor.load.mkl_dlopen import NoKernel, is_mkl_service
from mkldoctor.load.simulate import Simulation
from mkldoctor.loader import ExecutableStack, MissingVersions, NotFound, Unloadable, Unresolved


def fact_of(context: FailureContext) -> LoadFailure:
    failure = context.first.failure
    if isinstance(failure, Unloadable):
        return missing_libraries.damaged_library(context, failure)
    if not isinstance(failure, ExecutableStack) and (overwritten := missing_libraries.overwritten(context)):
        return overwritten
    if isinstance(failure, NotFound):
        return missing_symbols.stray_copy(context, [failure.name]) or missing_libraries.missing_library(
            context, failure
        )
    if isinstance(failure, NoKernel):
        return missing_symbols.stray_copy(context, failure.names) or missing_libraries.missing_kernels(context, failure)
    if isinstance(failure, MissingVersions):
        return missing_symbols.stray_copy(context, failure.versions) or missing_symbols.missing_versions(
            context, failure
        )
    if isinstance(failure, Unresolved):
        return missing_symbols.stray_copy(context, failure.symbols) or missing_symbols.missing_symbols(context, failure)
    return ExecutableStackRefused(**context.common, libc=str(context.process.search.libc))


def fact_of_clash(describer: Describer, clash: Clash) -> LoadFailure:
    members = tuple(map(describer.member, clash.culprits))
    hit, setup, libraries = affected_processes(clash.runs), describer.setup, tuple(member.library for member in members)
    if clash.kind in ("openmp", "idle openmp"):
        return SeveralOpenMp(hit, setup, libraries, members, several_start=clash.kind == "openmp")
    if clash.kind == "releases":
        return MixedMkl(hit, setup, libraries, members)
    if clash.kind in ("integers", "maybe integers"):
        return InterfaceClash(hit, setup, libraries, certain=clash.kind == "integers")
    if clash.kind == "fortran":
        return FortranClash(hit, setup, libraries[:1], libraries[1], clash.culprits[1].opened_at_run_time)
    if clash.kind == "preloads":
        return _ignored_preloads(describer, clash.runs[0])
    gnu, layer = members
    return ThreadingClash(
        hit,
        setup,
        needed_by=(layer.library, *filter(None, [layer.brought_by])),
        gnu=gnu,
        chosen_at_run_time=clash.culprits[1].opened_at_run_time,
        stopped_by_mkl_service=any(map(is_mkl_service, clash.runs[0].process.loaded.values())),
    )


def _ignored_preloads(describer: Describer, run: Simulation) -> IgnoredPreloads:
    ignored, fs = run.process.ignored_preloads, describer.target.fs
    entries = tuple((route, one.reason if isinstance(one, Unloadable) else "not found") for route, one in ignored)
    paths = [posixpath.split(route.entry) for route, _ in ignored if route.entry.startswith("/")]
    versioned = [f"{at}/{other}" for at, name in paths for other in fs.names(at) if other.startswith(f"{name}.")]
    is_math = any(product_of(route.entry) for route, _ in ignored)
    return IgnoredPreloads(affected_processes([run], is_math), describer.setup, (), entries, tuple(versioned))
