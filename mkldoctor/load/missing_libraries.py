"""Facts about libraries that are not found or cannot be read."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library, stem
from mkldoctor.atlas.releases import releases_with_file
from mkldoctor.atlas.symbols import family_of
from mkldoctor.discovery.facts import Library
from mkldoctor.elf import ElfError
from mkldoctor.load.facts import DamagedLibrary, MissingKernels, MissingLibrary, StrayDispatcher
from mkldoctor.load.failure_context import MAX_COPIES, FailureContext
from mkldoctor.load.library_names import plain
from mkldoctor.load.mkl_dlopen import NoKernel, library_stem
from mkldoctor.load.roots import Root
from mkldoctor.loader.outcomes import NotFound, Route, Step, Unloadable

_MAX_SYMBOLS = 2000
_NOT_SETTINGS = ("HOME", "PWD", "VIRTUAL_ENV", "CONDA_PREFIX")


def missing_library(context: FailureContext, failure: NotFound) -> MissingLibrary:
    describer, target = context.describer, context.target
    failures = [case.failure for case in context.cases if isinstance(case.failure, NotFound)]
    tried = {describer.tidy(path): route for missing in failures for path, route in missing.tried}
    dangling = {
        path: describer.real(path) for path in tried if target.fs.link_target(path) and not target.fs.exists(path)
    }
    names = tuple(dict.fromkeys(map(posixpath.basename, dangling.values() or (missing.name for missing in failures))))
    lost = next(filter(None, map(target.packages.lost, names)), None)
    folders = list(dict.fromkeys(map(posixpath.dirname, tried)))
    copies = context.copies(names[0], folders=folders)
    complete = [copy for copy in copies if all(target.fs.is_file(f"{copy.folder}/{name}") for name in names)]
    complete.sort(key=lambda copy: _is_lone_part(context, copy))
    present = ((path, target.binaries.get(path), route) for path, route in tried.items())
    foreign = tuple((path, binary.architecture, route) for path, binary, route in present if binary)
    return MissingLibrary(
        **context.common,
        names=names,
        symbols=_wanted_from(context, names[0]),
        searched=_own_folders(context, tried),
        opened_by_mkl=library_stem(failure.requester) == mkl.RT,
        opened_by_python=bool(context.opener),
        takes_any_generation=all(_takes_any_generation(case.run.root, names[0]) for case in context.cases),
        stray=_stray(context, failure),
        given_by=_given_by(context, failure.name),
        link_name=_link_name(context, names[0]),
        elsewhere=tuple(complete[:MAX_COPIES]),
        generations=_generations(context, names[0], folders),
        foreign=foreign,
        foreign_owner=describer.library(foreign[0][0]).owner if foreign else None,
        architecture=context.process.program.binary.architecture,
        dangling=tuple(dangling.items()),
        lost=(lost[1], describer.owner(lost[0])) if lost else None,
        wants_glibc_on_musl="ld-linux" in failure.name and context.has_glibc_file_on_musl,
    )


def damaged_library(context: FailureContext, failure: Unloadable) -> DamagedLibrary:
    return DamagedLibrary(
        **context.common,
        library=context.describer.library(failure.path),
        reason=failure.reason,
        route=failure.route,
        intact=tuple(context.copies(failure.name)[:MAX_COPIES]),
    )


def overwritten(context: FailureContext) -> DamagedLibrary | None:
    """The math library that fails is not the one that its package installed, so what it lacks is beside the point."""
    failure, requester = context.first.failure, context.first.failure.requester
    library = context.file_of(requester)
    if not (library.altered and is_math_library(library.path)) or isinstance(failure, NoKernel):
        return None
    if isinstance(failure, NotFound):
        it_loads = failure.name not in requester.binary.needed  # and misses the library only later
        if it_loads or context.target.packages.lost(failure.name):
            return None
    reason = "not the file that was installed, and does not load"
    return DamagedLibrary(**context.common, library=library, reason=reason, route=requester.route)


def missing_kernels(context: FailureContext, failure: NoKernel) -> MissingKernels:
    core, target = context.describer.library(failure.requester.path), context.target
    lost = next(filter(None, map(target.packages.lost, failure.names)), None)
    gone = [posixpath.basename(path) for path in (lost[0].libraries if lost else ()) if not target.fs.exists(path)]
    complete = tuple(copy for copy in context.copies(failure.names[-1]) if _same_release(copy, core))
    beside = target.fs.glob(complete[0].folder, f"*{mkl.suffix(core.name)}") if complete else []
    return MissingKernels(
        **context.common,
        missing=tuple(dict.fromkeys([*failure.names, *(name for name in gone if mkl.is_kernel(name))])),
        lost_by=context.describer.owner(lost[0]) if lost else None,
        complete=complete,
        sources=tuple(path for path in beside if mkl.is_kernel(path)),
    )


def _given_by(context: FailureContext, path: str) -> tuple[str, str] | None:
    """A variable that holds the path or a folder of it, and that the code which opens it reads."""
    if not (context.opener and path.startswith("/")):
        return None
    source = context.target.fs.text(context.opener)
    for name, value in context.target.variables.items():
        leads_there = len(value) > 1 and f"{path}/".startswith(f"{value.rstrip('/')}/")
        if leads_there and name not in _NOT_SETTINGS and re.search(rf"""["']{re.escape(name)}["']""", source):
            return name, path
    return None


def _link_name(context: FailureContext, name: str) -> str | None:
    tried = (other for opening in context.first.run.root.openings if not opening.searches for other in opening.names)
    spellings = [plain(other) for other in tried if stem(plain(other)) == stem(name)]
    link = f"{stem(name)}.so"
    return link if context.opener and link in spellings and name not in spellings else None


def _same_release(library: Library, other: Library) -> bool:
    return (library.version or "").split(".")[:2] == (other.version or "").split(".")[:2]


def _own_folders(context: FailureContext, tried: Mapping[str, Route]) -> tuple[str, ...]:
    own = (posixpath.dirname(path) for path, route in tried.items() if route.step not in (Step.CACHE, Step.DEFAULT))
    return tuple(filter(context.target.fs.is_dir, dict.fromkeys(own)))


def _generations(context: FailureContext, name: str, folders: list[str]) -> tuple[Library, ...]:
    others = context.copies(name, lambda binary: binary.soname != name, folders, any_suffix=True, only_installed=True)
    namesakes = (other for other in others if other.name.partition(".so")[0] == name.partition(".so")[0])
    return tuple(other for other in namesakes if not _is_lone_part(context, other))[:MAX_COPIES]


def _is_lone_part(context: FailureContext, library: Library) -> bool:
    """A file of MKL that no package owns and that has no core beside it, which is no installation."""
    if library.owner or not mkl.is_part(library.real_path):
        return False
    return not context.target.fs.is_file(mkl.sibling(library.real_path, mkl.CORE))


def _takes_any_generation(root: Root, name: str) -> bool:
    """Whether the Python code that opens this library tries several of its sonames, or searches for them."""
    for opening in root.openings:
        if opening.opener and stem(opening.path) == stem(name):
            versioned = {posixpath.basename(other) for other in opening.names if f"{stem(name)}.so." in other}
            return len(versioned) > 1 or (opening.searches and any(other != plain(other) for other in opening.names))
    return False


def _stray(context: FailureContext, failure: NotFound) -> StrayDispatcher | None:
    requester, root = failure.requester, context.first.run.root
    member = context.describer.member(requester)
    if library_stem(requester) != mkl.RT or stem(failure.name) != mkl.CORE or member.library.owner:
        return None
    if requester.route.step == Step.PRELOAD or any(copy.owner for copy in context.copies(requester.name)):
        return StrayDispatcher(member, is_surely_loaded=True)
    if not (root.program or root.named):  # it only lies there
        return StrayDispatcher(member, is_surely_loaded=False)
    opening = next((one for one in root.openings if one.opener and stem(one.path) == mkl.RT), None)
    if opening and not _spells_one_generation(context.target.fs.text(opening.opener or "")):
        return StrayDispatcher(member, is_surely_loaded=not opening.searches)  # a search may meet another first
    return None


def _spells_one_generation(source: str) -> bool:
    return len(set(re.findall(rf"{mkl.RT}\.so\.\d+", source))) == 1


def _wanted_from(context: FailureContext, name: str) -> tuple[str, ...]:
    if not (context.looks_around and (releases := releases_with_file(name))):
        return ()
    imports: set[str] = set()
    for requester in context.requesters:
        with suppress(ElfError):  # the library is missing all the same
            imports.update(map(os.fsdecode, requester.binary.symbols.imports))
    likely = sorted(symbol for symbol in imports if not symbol.startswith(("_Z", "Py", "_Py")))[:_MAX_SYMBOLS]
    return tuple(
        symbol for symbol in likely if family_of(symbol) and any(release.exports(symbol) for release in releases)
    )
