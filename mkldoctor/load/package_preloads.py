"""Retry a failed extension module with the libraries that its package loads first."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.atlas.products import is_renamed, stem
from mkldoctor.load.package_source import PackageSource
from mkldoctor.load.roots import Opening, Planner, Root
from mkldoctor.load.simulate import Simulation, Simulator, with_first
from mkldoctor.loader.outcomes import NotFound, Unresolved
from mkldoctor.target import Target

_MAX_ROUNDS = 8


class PackagePreloads:
    def __init__(self, target: Target, planner: Planner, runs: Sequence[Simulation], files: Sequence[str]) -> None:
        self._target = target
        self._planner = planner
        self._runs = runs
        self._files = files
        self._sources: dict[str, PackageSource] = {}

    def rerun(self, run: Simulation, simulator: Simulator) -> Simulation:
        """The run again, after what its package would have loaded by then."""
        if run.root.program in (None, run.root.file) or any(opening.proven for opening in run.root.openings):
            return run
        for _ in range(_MAX_ROUNDS):
            missing = [failure.name for failure in run.failures if isinstance(failure, NotFound)]
            root = with_first(
                run.root, [opening for name in missing for opening in self._loaded_earlier(name, run.root)]
            )
            if set(root.openings) == set(run.root.openings):
                break
            if not (again := simulator.run_all([root])):
                break
            run = again[0]
        return run

    def is_optional(self, run: Simulation) -> bool:
        root = run.root
        if root.named or root.kind != "extension" or not root.package:
            return False
        source = self._source(root.package)
        if all(isinstance(failure, Unresolved) for failure in run.failures) and self._loads_globally(root.package):
            return True
        if (required := source.requires(root.file)) is not None:
            return not required
        sound = [other.root.file for other in self._runs if other.root.package == root.package and not other.failures]
        return bool(sound) and not self._was_added_by_hand(root.file, sound)

    def _was_added_by_hand(self, module: str, neighbours: list[str]) -> bool:
        """Then somebody means to import it. One that is older than the package was merely left behind."""
        owners, stat = self._target.packages.owners, self._target.fs.stat
        if owners(module) or not (installed := next(filter(owners, neighbours), None)):
            return False
        with suppress(OSError):
            return stat(module).st_mtime > stat(installed).st_mtime
        return False

    def _loaded_earlier(self, name: str, root: Root) -> Iterator[Opening]:
        for module, (_, folder) in self._planner.frameworks.items():
            has_it = module != _module_of(root.package) and any(
                _is(name, path) and path.startswith(f"{folder}/") for path in self._files
            )
            if has_it and (not root.package or self._source(root.package).imports(module)):
                yield from self._planner.openings_of(module)
        if not root.package:
            return
        for other in self._runs:
            package = other.root.package
            if not package or other.failures or not other.process.named(name):
                continue
            if self._comes_earlier(package, root.package, root.file):
                yield from other.root.openings
                return
        if any(opening.opener and stem(opening.path) == stem(name) for opening in root.openings):
            return  # this is the very open that would have preloaded it
        for path in (path for path in self._files if _is(name, path)):
            if self._preloads(root.package, path):
                yield Opening(path, is_global=True, lazy=True)
                return

    def _comes_earlier(self, other: str, package: str, extension: str) -> bool:
        """Whether a module in the package `other` may have been imported before this extension of `package`."""
        if other == package:
            return not fnmatchcase(extension[len(package) + 1 :], FIRST_EXTENSIONS.get(_module_of(package), ""))
        is_another_copy = _module_of(other) == _module_of(package)  # a process imports only one
        return not is_another_copy and self._source(package).imports_at_once(posixpath.basename(other))

    def _preloads(self, package: str, library: str) -> bool:
        """Whether the package, or the one that ships the library and that it imports, opens it through ctypes."""
        home = self._planner.package_of(library)
        if is_renamed(library) and _module_of(home) == f"{_module_of(package)}.libs":
            return False  # auditwheel put it there, and relies on run paths
        source = self._source(package)
        if (
            home
            and home != package
            and source.imports(posixpath.basename(home))
            and self._source(home).opens_libraries()
        ):
            return True
        return source.opens_libraries() and source.mentions(stem(library).removeprefix("lib"))

    def _loads_globally(self, package: str) -> bool:
        source = self._source(package)
        homes = {home for path in self._files if (home := self._planner.package_of(path)) and home != package}
        imported = (home for home in sorted(homes) if source.imports(posixpath.basename(home)))
        return source.mentions("RTLD_GLOBAL") or any(
            "RTLD_GLOBAL" in self._target.fs.text(f"{home}/__init__.py")
            for home in imported
            if posixpath.basename(home) not in self._planner.frameworks
        )

    def _source(self, package: str) -> PackageSource:
        if package not in self._sources:
            self._sources[package] = PackageSource(self._target.fs, package)
        return self._sources[package]


def _is(name: str, path: str) -> bool:
    return path.endswith(f"/{name}")


def _module_of(folder: str | None) -> str:
    return posixpath.basename(folder or "")
