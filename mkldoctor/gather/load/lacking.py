"""Facts about libraries that are found, but lack a symbol or a symbol version."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypedDict

from mkldoctor.atlas.products import is_math_library, product_of, stem
from mkldoctor.elf import Binary
from mkldoctor.facts import load as facts
from mkldoctor.facts.base import Library
from mkldoctor.gather.describe import Describer
from mkldoctor.gather.load.causes import expected_provider
from mkldoctor.gather.load.enquiry import MOST_COPIES, Enquiry
from mkldoctor.gather.load.mkl import library_stem
from mkldoctor.gather.load.simulate import Simulator
from mkldoctor.loader import Loaded, MissingVersions, Route, Step, Unresolved

_MOST_COMPARED = 50
_PROVIDERS = {
    "mkl": ("libmkl_rt", "libmklml_intel"),
    "blas": ("libopenblas", "libmkl_rt", "libcblas", "libblas", "liblapacke", "liblapack"),
    "onednn": ("libdnnl", "libmkldnn"),
    "openmp": ("libgomp", "libiomp5", "libomp"),
}


class _Contest(TypedDict):
    loaded: Library | None
    route: Route | None
    holder: Library | None
    better: tuple[Library, ...]
    already_loaded_by: str | None


def missing_versions(enquiry: Enquiry, failure: MissingVersions) -> facts.MissingVersions:
    failures = [case.failure for case in enquiry.cases if isinstance(case.failure, MissingVersions)]
    versions = tuple(dict.fromkeys(version for one in failures for version in one.versions))
    better = _better_than(enquiry, failure.provider, lambda binary: set(versions) <= set(binary.symbols.versions))
    contest = _contest(enquiry, failure.provider, better)
    return facts.MissingVersions(**enquiry.common, **contest, lacking=versions, libc=str(enquiry.process.search.libc))


def missing_symbols(enquiry: Enquiry, failure: Unresolved) -> facts.MissingSymbols:
    failures = [case.failure for case in enquiry.cases if isinstance(case.failure, Unresolved)]
    symbols = tuple(dict.fromkeys(name for one in sorted(failures, key=lambda one: one.lazy) for name in one.symbols))

    def has_them(binary: Binary) -> bool:
        return all(map(binary.symbols.defines, symbols[:_MOST_COMPARED]))

    def described(members: Iterable[Loaded]) -> tuple[Library, ...]:
        return tuple(dict.fromkeys(map(enquiry.file_of, members)))

    process, family = enquiry.process, enquiry.first.family
    members, scope = list(process.loaded.values()), process.scope(failure.requester)
    expected = expected_provider(enquiry.first)
    rivals = ((suspect, _better_than(enquiry, suspect, has_them)) for suspect in _suspects(failure, expected, scope))
    loser, better = next((rival for rival in rivals if rival[1]), (expected, ()))
    providers = [enquiry.copies(name, has_them, any_suffix=True)[:2] for name in _PROVIDERS.get(family or "", ())]
    return facts.MissingSymbols(
        **enquiry.common,
        **_contest(enquiry, loser, better),
        lacking=symbols,
        family=family,
        lazy=all(one.lazy for one in failures),
        linked=described(one for one in members if is_math_library(one.path)),
        private=described(one for one in members if one not in scope and one.binary.symbols.defines(symbols[0])),
        providers=tuple(copy for copies in providers for copy in copies),
        layers=tuple(enquiry.describer.member(one) for one in members if library_stem(one).startswith("libmkl_")),
        linkers=described(
            one for case in enquiry.cases for one in case.run.process.loaded.values() if _links_layers(one)
        ),
        wants_glibc_on_musl=process.search.libc.is_musl and enquiry.has_glibc_file_on_musl,
    )


def stray_copy(enquiry: Enquiry, lacking: Sequence[str]) -> facts.WrongCopy | None:
    """The file that fails is itself a copy that LD_LIBRARY_PATH put ahead of one that works."""
    stray: Loaded | None = enquiry.first.failure.requester
    while stray and stray.route.step != Step.LIBRARY_PATH:
        stray = stray.requester
    if not (stray and enquiry.looks_around):
        return None
    entries = re.split("[:;]", enquiry.target.variables["LD_LIBRARY_PATH"])
    without = enquiry.target.with_variables(
        {"LD_LIBRARY_PATH": ":".join(at for at in entries if at != stray.route.entry)}
    )
    for run in Simulator(Describer(without)).run_all([enquiry.first.run.root]):
        if not run.failures and (rightful := run.process.named(stray.name)):
            contest = _contest(enquiry, stray, (enquiry.describer.library(rightful.path),))
            return facts.WrongCopy(**enquiry.common, **contest, lacking=tuple(lacking))
    return None


def _suspects(failure: Unresolved, expected: Loaded | None, scope: list[Loaded]) -> Iterator[Loaded]:
    """The loaded libraries of which another copy might have the symbols."""
    if expected:
        yield expected
        yield from (one for one in scope if one is not expected and product_of(one.path) == product_of(expected.path))
    else:
        yield from failure.requester.dependencies.values()


def _contest(enquiry: Enquiry, loaded: Loaded | None, better: tuple[Library, ...]) -> _Contest:
    if loaded is None:
        return _Contest(loaded=None, route=None, holder=None, better=(), already_loaded_by=None)
    describer, first = enquiry.describer, loaded.requester
    is_preloaded = loaded.route.step in (Step.PRELOAD, Step.PRELOAD_FILE)
    came_earlier = first and first not in enquiry.requesters and not is_preloaded
    return _Contest(
        loaded=describer.library(loaded.path),
        route=loaded.route,
        holder=describer.library(loaded.route.holder) if loaded.route.holder else None,
        better=better,
        already_loaded_by=enquiry.file_of(first).path if first and came_earlier else None,
    )


def _better_than(enquiry: Enquiry, loaded: Loaded, suffices: Callable[[Binary], bool]) -> tuple[Library, ...]:
    requester, process = enquiry.first.failure.requester, enquiry.process
    asked_as = (name for name, one in requester.dependencies.items() if one is loaded)
    name = next(asked_as, posixpath.basename(loaded.name))
    if (product := product_of(name)) and product.key == "glibc":  # one libc cannot stand in for another
        return ()
    folders = [posixpath.dirname(path) for path, _ in process.search.candidates(name, requester, process.program)]
    return tuple(enquiry.copies(name, suffices, folders)[:MOST_COPIES])


def _links_layers(loaded: Loaded) -> bool:
    layers = [name for name in loaded.binary.needed if name.startswith("libmkl_") and stem(name) != "libmkl_rt"]
    return bool(layers) and not library_stem(loaded).startswith("libmkl_")
