"""One pass over a target: plan the processes, run them in the model, and state the facts."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library
from mkldoctor.discovery.describe import Describer
from mkldoctor.elf import Binary, ElfError, NotElfError
from mkldoctor.fact import Fact
from mkldoctor.finding import Unknown
from mkldoctor.load.clashes import clashes, fact_of_clash
from mkldoctor.load.first_extensions import FirstExtensions
from mkldoctor.load.hidden_packages import without_hidden
from mkldoctor.load.lost_libraries import lost_libraries
from mkldoctor.load.package_overlaps import overlaps, with_overlaps
from mkldoctor.load.roots import Opening, Planner, Root
from mkldoctor.load.simulate import Simulation, Simulator
from mkldoctor.load.unreadable import unreadable
from mkldoctor.loader.outcomes import Failure, NotFound
from mkldoctor.target import Target


class ScanRequest(NamedTuple):
    """What to inspect. It outlives a change of the target, so that a fix can be tried."""

    scanned: Sequence[str] = ()  # files that nobody named
    named: Sequence[str] = ()
    roots: Sequence[Root] = ()  # processes that were watched for real
    with_frameworks: bool = False
    imports: Sequence[str] = ()  # top-level packages and modules that may open a library by name
    beside: Sequence[str] = ()  # files that are not asked about, but that the others may count on
    first_extensions: Collection[str] = ()  # the packages whose first extension module must be there
    skips_hidden: bool = False  # the scanned files of a package that Python finds another copy of first


class Scan:
    def __init__(self, target: Target, request: ScanRequest, excused: Set[tuple[str, ...]] | None = None) -> None:
        self.target = target
        self.describer = Describer(target)
        self.planner = Planner(target)
        self._request = request
        self._simulator = Simulator(self.describer)
        self.unknown = self._simulator.unknown
        wanted, gaps = without_hidden(target, request.scanned) if request.skips_hidden else (request.scanned, [])
        self.files = list(filter(target.fs.has_entry, wanted))
        self._first_extensions = FirstExtensions(target, request.first_extensions)
        self._presumed: list[Root] = []
        runs = self._with_package_preloads(self._run_all())
        self._simulator.note(*gaps, *filter(None, (unreadable(target, path) for path in wanted)))
        # Where the model and a real import disagree, the import wins; and goes on winning while fixes are tried.
        self._excused = (
            {_signature(failure) for run in runs for failure in run.disproved} if excused is None else excused
        )
        self.runs = [
            run._replace(failures=[f for f in run.failures if _signature(f) not in self._excused]) for run in runs
        ]

    def again(self, target: Target, request: ScanRequest | None = None) -> Scan:
        request = request or self._request
        # Installing a requirement removes the reason to presume an open, but a fix has to make that open work.
        return Scan(target, request._replace(roots=[*request.roots, *self._presumed]), self._excused)

    def facts(self) -> Iterator[Fact]:
        yield from self._first_extensions.foreign(self.describer)
        overlapping = list(overlaps(self.describer, self.files or self.loaded_paths))
        if any(run.failures or run.process.ignored_preloads for run in self.runs):
            failures, overlapping = with_overlaps(self.describer, list(self._failure_facts()), overlapping)
            yield from failures
        for clash in clashes(self.describer, self.runs, self._note_damage):
            yield fact_of_clash(self.describer, clash)
        yield from overlapping

    @cached_property
    def loaded_paths(self) -> list[str]:
        found = {loaded.binary: loaded.path for run in self.runs for loaded in run.process.loaded.values()}
        return [self.describer.tidy(path) for binary, path in found.items() if binary.image or binary.is_known_file]

    def _failure_facts(self) -> Iterator[Fact]:
        # Imported here, so that a healthy machine does not wait for them.
        from mkldoctor.discovery.library_finder import LibraryFinder
        from mkldoctor.load.failure_context import FailureContext
        from mkldoctor.load.failure_facts import fact_of, ignored_preloads
        from mkldoctor.load.failure_grouping import group

        finder = LibraryFinder(self.target)
        for cause in group(self.runs, self._is_optional, self.describer.real):
            try:
                yield fact_of(FailureContext(cause, self.describer, finder))
            except ElfError as error:
                self._note_damage(cause.cases[0].run, error)
        if ignoring := next((run for run in self.runs if run.process.ignored_preloads), None):
            yield ignored_preloads(self.describer, ignoring)

    def _note_damage(self, run: Simulation, error: ElfError) -> None:
        """Tables are read when they are needed, so one can turn out damaged after its process has loaded."""
        self._simulator.note(Unknown(run.root.file, f"it or a library that it loads is {error}", run.root.named))

    def _is_optional(self, run: Simulation) -> bool:
        if run.root.kind == "plug-in":  # the program that loads it may well know its neighbours
            names = {posixpath.basename(path) for path in self.files}
            return all(isinstance(failure, NotFound) and failure.name in names for failure in run.failures)
        return self._preloads.is_optional(run)

    def _run_all(self) -> list[Simulation]:
        frameworks = list(self.planner.framework_roots()) if self._request.with_frameworks else []
        frameworks += self._first_extensions.lost()
        frameworks += [root for root in self.planner.switched_roots() if self._is_asked_about(root)]
        watched = map(self.planner.with_first_use, self._request.roots)
        runs = self._simulator.run_all(
            [*watched, *frameworks, *self._import_roots(), *self.planner.scanned(self.files)]
        )
        loaded = {binary for run in runs for binary in run.process.loaded}
        runs = [run for run in runs if not (run.failures and run.root.is_spare_layer)]
        uses_mkl = any(mkl.is_part(binary.soname or "") for binary in loaded)
        for path in self.files:
            if root := self._leftover(path, loaded, uses_mkl):
                runs += (found := self._simulator.run_all([root]))
                loaded.update(binary for run in found for binary in run.process.loaded)
        if self._request.with_frameworks:
            runs += self._simulator.run_all(self._lost_roots(runs))
        return runs + [run for path in self._request.named for run in self._named(path)]

    def _lost_roots(self, runs: list[Simulation]) -> Iterator[Root]:
        """One for each lost library that no process has asked for."""
        for path in lost_libraries(self.target, self.planner, self.files, self._request.imports):
            name = posixpath.basename(path)
            missed = (failure.name for run in runs for failure in run.failures if isinstance(failure, NotFound))
            if name not in map(posixpath.basename, missed) and not any(run.process.named(name) for run in runs):
                yield self._on_its_own(path)

    def _is_asked_about(self, root: Root) -> bool:
        watched = (opening.path for other in self._request.roots for opening in other.openings)
        return self._request.with_frameworks or any(path.startswith(f"{root.package}/") for path in watched)

    def _import_roots(self) -> Iterator[Root]:
        for top in self._request.imports:
            from mkldoctor.load.by_name.roots import follow_import

            if followed := follow_import(top, self.target, self.planner, self._simulator):
                if followed.is_presumed:
                    self._presumed.append(followed.root)
                yield followed.root

    def _leftover(self, path: str, loaded: Set[Binary], uses_mkl: bool) -> Root | None:
        try:
            binary = self.target.binaries.read(path)
        except NotElfError as error:  # a linker script is no damage, but nothing else installs an empty library
            is_damaged = is_math_library(path) and ("empty" in str(error) or not path.endswith(".so"))
            return self._on_its_own(path) if is_damaged else None
        except ElfError:
            return self._on_its_own(path) if is_math_library(path) else self.planner.leftover(path)
        except OSError:
            return self.planner.leftover(path) if is_math_library(path) else None
        if binary in loaded or binary.is_program or (uses_mkl and mkl.is_part(binary.soname or "")):
            return None
        return self.planner.leftover(path) or (self._on_its_own(path) if self._is_replaced_under_python(path) else None)

    def _is_replaced_under_python(self, path: str) -> bool:
        """A math library that is not the one installed, in a package that opens such by a name that it works out."""
        is_in_an_opener = any(path.startswith(f"{top}/") for top in self._request.imports)
        return is_in_an_opener and is_math_library(path) and self.describer.library(path).altered

    def _on_its_own(self, path: str) -> Root:
        return Root(f"anything that uses {posixpath.basename(path)}", path, None, (Opening(path, lazy=True),))

    def _named(self, path: str) -> list[Simulation]:
        binary = self.target.binaries.get(path)
        package = self.planner.package_of(path)
        if binary and package and not binary.is_program and not self.planner.is_extension(path):
            neighbours = [other for other in self._request.beside if other.startswith(package.removesuffix(".libs"))]
            roots = [root for root in self.planner.framework_roots() if root.package == package]
            for run in self._simulator.run_all([*roots, *self.planner.scanned(neighbours)]):
                if binary in run.process.loaded:
                    return [run._replace(root=run.root._replace(named=True))]
        return self._simulator.run_all([self.planner.named(path, binary)])

    def _with_package_preloads(self, runs: list[Simulation]) -> list[Simulation]:
        if not any(run.failures for run in runs):
            return runs
        from mkldoctor.load.package_preloads import PackagePreloads

        self._preloads = PackagePreloads(self.target, self.planner, runs, [*self.files, *self._request.beside])
        return [self._preloads.rerun(run, self._simulator) if run.failures else run for run in runs]


def _signature(failure: Failure | object) -> tuple[str, ...]:
    requester = getattr(failure, "requester", None)
    return type(failure).__name__, requester.path if requester else "", getattr(failure, "name", "")
