"""Find libraries that all load, but do not work together in one process."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import KMP_RUNTIMES, is_math_library, stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.elf import ElfError
from mkldoctor.errors import unhandled
from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence
from mkldoctor.load.mkl_dlopen import is_mkl_service, library_stem
from mkldoctor.load.simulate import Simulation
from mkldoctor.loader.outcomes import Loaded
from mkldoctor.target import Target

_LP64_NAMES = ("libblas", "libcblas", "liblapack", "liblapacke")
_LP64_PACKAGES = ("numpy", "scipy")
_NUMPY_STARTS = ("__init__.py", "_distributor_init*.py")
_OPENMP_CALL = re.compile(rb"__kmpc_|GOMP_|omp_")
Kind = Literal["openmp", "idle openmp", "threading", "releases", "integers", "maybe integers", "ctypes", "fortran"]


class Clash(NamedTuple):
    kind: Kind
    culprits: list[Loaded]
    runs: list[Simulation]


def clashes(
    describer: Describer, runs: Sequence[Simulation], on_damage: Callable[[Simulation, ElfError], None]
) -> Iterator[Clash]:
    """One for each distinct set of culprits, however many processes have it."""
    found: dict[object, Clash] = {}
    for run in runs:
        math = [loaded for loaded in run.process.loaded.values() if is_math_library(loaded.path)]
        for kind, find in FINDERS.items() if math and not run.failures else ():
            try:
                culprits = find(describer, run, math)
            except ElfError as error:
                on_damage(run, error)
                break
            if culprits:
                key = kind, *(loaded.binary for loaded in culprits)
                found.setdefault(key, Clash(kind, culprits, [])).runs.append(run)
    yield from found.values()


def fact_of_clash(describer: Describer, clash: Clash) -> Fact:
    # Imported here, so that a healthy machine does not wait for them.
    from mkldoctor.load import facts
    from mkldoctor.load.failure_grouping import affected_processes

    members = tuple(map(describer.member, clash.culprits))
    libraries = tuple(member.library for member in members)
    common = affected_processes(clash.runs), describer.setup
    match clash.kind:
        case "openmp" | "idle openmp":
            return facts.SeveralOpenMp(*common, libraries, members, several_start=clash.kind == "openmp")
        case "releases":
            return facts.MixedMkl(*common, libraries, members)
        case "integers" | "maybe integers":
            return facts.InterfaceClash(*common, libraries, certain=clash.kind == "integers")
        case "ctypes":
            return facts.InterfaceClash(*common, libraries, certain=False, through_ctypes=True)
        case "fortran":
            program, interface = clash.culprits
            certainty = _gfortran_certainty(program) or "possible"
            return facts.FortranClash(*common, libraries[:1], libraries[1], interface.opened_at_run_time, certainty)
        case "threading":
            gnu, layer = members
            return facts.ThreadingClash(
                *common,
                needed_by=(layer.library, *filter(None, [layer.brought_by])),
                gnu=gnu,
                chosen_at_run_time=clash.culprits[1].opened_at_run_time,
                stopped_by_mkl_service=any(map(is_mkl_service, clash.runs[0].process.loaded.values())),
            )
    raise unhandled(clash.kind)


def _is(describer: Describer, loaded: Loaded, *products: str) -> bool:
    product = describer.product(loaded.path)
    return product is not None and product.key in products


def _kmp_runtimes(describer: Describer, run: Simulation, math: list[Loaded], *, several_start: bool) -> list[Loaded]:
    """A runtime starts only when it is called, and one that is global answers the calls meant for a later one."""
    runtimes = [loaded for loaded in math if _is(describer, loaded, *KMP_RUNTIMES)]
    if len(runtimes) < 2:
        return []
    called = {loaded for loaded in runtimes if loaded.opened_at_run_time and not _opened_by_mkl(loaded)}
    for caller in (loaded for loaded in run.process.loaded.values() if loaded not in runtimes):
        calls = sorted(filter(_OPENMP_CALL.match, caller.binary.symbols.imports))
        called.update(filter(None, (run.process.provider(os.fsdecode(call), caller) for call in calls)))
    return runtimes if (len(called.intersection(runtimes)) > 1) == several_start else []


def _opened_by_mkl(loaded: Loaded) -> bool:
    return bool(loaded.requester and library_stem(loaded.requester) == mkl.RT)


def _gnu_under_intel_layer(describer: Describer, run: Simulation, math: list[Loaded]) -> list[Loaded]:
    for layer in (loaded for loaded in math if library_stem(loaded) == mkl.INTEL_THREAD):
        if (provider := run.process.provider("omp_get_thread_num", layer)) and _is(describer, provider, "gnu-openmp"):
            return [provider, layer]
    return []


def _mixed_layers(describer: Describer, run: Simulation, math: list[Loaded]) -> list[Loaded]:
    stems = ((loaded, library_stem(loaded)) for loaded in math)
    layers = [loaded for loaded, name in stems if mkl.is_part(name) and not mkl.is_kernel(name)]
    versions = (describer.version(layer.path) for layer in layers)
    return layers if len({tuple(version.split(".")[:2]) for version in versions if version}) > 1 else []


def _lp64_callers(describer: Describer, run: Simulation, math: list[Loaded], *, certain: bool) -> list[Loaded]:
    if not any(mkl.is_ilp64(library_stem(loaded)) and loaded.opened_at_run_time for loaded in math):
        return []
    is_forced_to_lp64 = any(map(is_mkl_service, run.process.loaded.values())) or (
        run.root.module and not run.root.named and _numpy_imports_mkl_service(describer.target)
    )
    by_convention = posixpath.basename(run.root.package or "") in _LP64_PACKAGES
    dispatchers = [loaded for loaded in math if library_stem(loaded) == mkl.RT and not loaded.opened_at_run_time]
    if is_forced_to_lp64:
        return []
    return [loaded for loaded in dispatchers if (by_convention or stem(loaded.name) in _LP64_NAMES) == certain]


def _lp64_through_ctypes(describer: Describer, run: Simulation, math: list[Loaded]) -> list[Loaded]:
    """A package that opens MKL itself, and whose code never speaks of the wider interface."""
    is_wide = any(mkl.is_ilp64(library_stem(loaded)) and loaded.opened_at_run_time for loaded in math)
    openers = {opening.opener for opening in run.root.openings if opening.opener and mkl.RT in opening.path}
    if not (is_wide and openers) or any(map(is_mkl_service, run.process.loaded.values())):
        return []
    fs = describer.target.fs
    sources = {path for opener in openers for path in fs.glob(posixpath.dirname(opener), "*.py")}
    if any(re.search(r"ILP64|interface_layer", fs.text(path), re.I) for path in sources):
        return []
    return [loaded for loaded in math if library_stem(loaded) == mkl.RT and loaded.opened_at_run_time]


def _numpy_imports_mkl_service(target: Target) -> bool:
    """Anaconda's and Intel's builds of NumPy do, and conda-forge's and PyPI's do not."""
    sites = target.environment.site_folders if target.environment else ()
    files = (path for site in sites for name in _NUMPY_STARTS for path in target.fs.glob(f"{site}/numpy", name))
    is_there = any(target.fs.is_dir(f"{site}/mkl") for site in sites)
    return is_there and any(re.search(r"^\s*import mkl\b", target.fs.text(path), re.M) for path in files)


def _gfortran_certainty(program: Loaded) -> Confidence | None:
    from mkldoctor.load.gfortran_code import takes_results_as_gfortran

    return takes_results_as_gfortran(program.binary.image) if program.binary.image else "possible"


def _gfortran_on_intel_layer(describer: Describer, run: Simulation, math: list[Loaded]) -> list[Loaded]:
    """Only a program's own calls: libraries often wrap these functions, and never make the call."""
    program = run.process.program
    is_gfortran = any(name.startswith("libgfortran") for name in program.binary.needed)
    if not (is_gfortran and mkl.COMPLEX_RESULTS & program.binary.symbols.imports and _gfortran_certainty(program)):
        return []
    provider = run.process.provider(os.fsdecode(min(mkl.COMPLEX_RESULTS & program.binary.symbols.imports)))
    layers = [loaded for loaded in math if mkl.is_for_intel_fortran(library_stem(loaded))]
    return (
        [program, *layers[:1]]
        if layers and provider and (provider in layers or library_stem(provider) == mkl.RT)
        else []
    )


FINDERS: dict[Kind, Callable[[Describer, Simulation, list[Loaded]], list[Loaded]]] = {
    "openmp": partial(_kmp_runtimes, several_start=True),
    "idle openmp": partial(_kmp_runtimes, several_start=False),
    "threading": _gnu_under_intel_layer,
    "releases": _mixed_layers,
    "integers": partial(_lp64_callers, certain=True),
    "maybe integers": partial(_lp64_callers, certain=False),
    "ctypes": _lp64_through_ctypes,
    "fortran": _gfortran_on_intel_layer,
}
