"""Turn each cause of a failure, and each clash, into the fact that describes it."""

from __future__ import annotations

import posixpath

from mkldoctor.atlas.products import product_of
from mkldoctor.facts.load import ExecutableStackRefused, LoadFailure
from mkldoctor.facts.process import (
    FortranClash,
    IgnoredPreloads,
    InterfaceClash,
    MixedMkl,
    SeveralOpenMp,
    ThreadingClash,
)
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.load import absent, lacking
from mkldoctor.gather.load.causes import victims
from mkldoctor.gather.load.clashes import Clash
from mkldoctor.gather.load.enquiry import Enquiry
from mkldoctor.gather.load.mkl import NoKernel, is_mkl_service
from mkldoctor.gather.load.simulate import Run
from mkldoctor.loader import ExecutableStack, MissingVersions, NotFound, Unloadable, Unresolved


def fact_of(enquiry: Enquiry) -> LoadFailure:
    failure = enquiry.first.failure
    if isinstance(failure, Unloadable):
        return absent.damaged_library(enquiry, failure)
    if not isinstance(failure, ExecutableStack) and (overwritten := absent.overwritten(enquiry)):
        return overwritten
    if isinstance(failure, NotFound):
        return lacking.stray_copy(enquiry, [failure.name]) or absent.missing_library(enquiry, failure)
    if isinstance(failure, NoKernel):
        return lacking.stray_copy(enquiry, failure.names) or absent.missing_kernels(enquiry, failure)
    if isinstance(failure, MissingVersions):
        return lacking.stray_copy(enquiry, failure.versions) or lacking.missing_versions(enquiry, failure)
    if isinstance(failure, Unresolved):
        return lacking.stray_copy(enquiry, failure.symbols) or lacking.missing_symbols(enquiry, failure)
    return ExecutableStackRefused(**enquiry.common, libc=str(enquiry.process.search.libc))


def fact_of_clash(describer: Describer, clash: Clash) -> LoadFailure:
    members = tuple(map(describer.member, clash.culprits))
    hit, setup, libraries = victims(clash.runs), describer.setup, tuple(member.library for member in members)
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


def _ignored_preloads(describer: Describer, run: Run) -> IgnoredPreloads:
    ignored, fs = run.process.ignored_preloads, describer.target.fs
    entries = tuple((route, one.reason if isinstance(one, Unloadable) else "not found") for route, one in ignored)
    paths = [posixpath.split(route.entry) for route, _ in ignored if route.entry.startswith("/")]
    versioned = [f"{at}/{other}" for at, name in paths for other in fs.names(at) if other.startswith(f"{name}.")]
    is_math = any(product_of(route.entry) for route, _ in ignored)
    return IgnoredPreloads(victims([run], is_math), describer.setup, (), entries, tuple(versioned))
