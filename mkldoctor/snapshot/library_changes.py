"""Pair the libraries of two snapshots, and say why each pair differs."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from mkldoctor.atlas.installers import CONDA_BLAS_SWITCHES
from mkldoctor.atlas.packages import CONDA_GNU_OPENMP
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.snapshot.causes import Cause, ChangedFile, ChangedPackage, ChangedPathEntry, LibraryChange
from mkldoctor.snapshot.model import Importer, RecordedLibrary, RecordedLoad, Snapshot
from mkldoctor.snapshot.variables import LOADER_PATHS, entries_of

_NOT_LOADED = RecordedLoad("")


class TracedChange(NamedTuple):
    library: LibraryChange
    importer: str  # empty for a library that no process was seen to load
    cause: Cause


class LibraryMatcher:
    def __init__(self, good: Snapshot, bad: Snapshot) -> None:
        self._good, self._bad = good, bad
        self._bad_by_stem: defaultdict[str, list[RecordedLibrary]] = defaultdict(list)
        for library in bad.libraries.values():
            self._bad_by_stem[_slot(library)].append(library)

    def changes(self) -> list[TracedChange]:
        both = [name for name in self._good.importers if name in self._bad.importers]
        loaded = [found for name in both for found in self._in(self._good.importers[name], self._bad.importers[name])]
        return [*loaded, *self._on_disk({change.library.good for change in loaded})]

    def changed_package(self, name: str, library: LibraryChange | None = None) -> ChangedPackage | None:
        good, bad = self._good.packages.get(name), self._bad.packages.get(name)
        if not good or (not bad and self._bad.is_from_a_report):  # which lists only a few
            return None
        is_same = bad and bad.version == good.version and (bad.build == good.build or not (bad.build and good.build))
        return None if is_same else ChangedPackage(good, bad, library)

    def surplus_entries(self, variable: str) -> list[str]:
        usual = set(map(self._good.portable, _entries(self._good, variable)))
        return [entry for entry in _entries(self._bad, variable) if self._bad.portable(entry) not in usual]

    def _in(self, good: Importer, bad: Importer) -> Iterator[TracedChange]:
        ours, theirs = _builds(self._good, good), _builds(self._bad, bad)
        for name in dict.fromkeys([*good.loads, *bad.loads]):
            good_load, bad_load = good.loads.get(name, _NOT_LOADED), bad.loads.get(name, _NOT_LOADED)
            before, after = self._good.libraries.get(good_load.path), self._bad.libraries.get(bad_load.path)
            if before and before.identity in theirs and not (after and after.identity not in ours):
                continue  # conda's libblas and libcblas are one file, which goes by the name that is asked for first
            if before and not after and (successor := self._renamed(before, bad)):
                after = successor
            elif before and not after:
                after = self._counterpart(before)
                # BAD may never ask for it, or fail before it does.
                if bad_load is _NOT_LOADED and not (good_load.found_through == "LD_PRELOAD" or self._is_lost(before)):
                    continue
            elif not after or (not before and (bad_load.found_through not in LOADER_PATHS or after.identity in ours)):
                continue
            change = LibraryChange(before, after)
            if cause := self._by_variable(change, good_load, bad_load) or self._by_installation(change):
                yield TracedChange(change, good.name, cause)

    def _renamed(self, library: RecordedLibrary, importer: Importer) -> RecordedLibrary | None:
        """The BLAS that another release of a wheel bundles under another name."""
        if not (library.product and library.product.family == "blas" and self.changed_package(library.package)):
            return None
        loaded = filter(None, (self._bad.libraries.get(load.path) for load in importer.loads.values()))
        return next(
            (other for other in loaded if (other.product, other.package) == (library.product, library.package)), None
        )

    def _on_disk(self, seen: set[RecordedLibrary | None]) -> Iterator[TracedChange]:
        """The files of packages, loaded or not: code may open one by a name that the model does not see."""
        for library in self._good.libraries.values():
            if library not in seen and library.product and library.package in self._good.packages:
                change = LibraryChange(library, self._counterpart(library))
                if (change.bad or self._is_lost(library)) and (cause := self._by_installation(change)):
                    yield TracedChange(change, "", cause)

    def _counterpart(self, library: RecordedLibrary) -> RecordedLibrary | None:
        """BAD's file in the same place, or else the one of that name from the same package."""
        place, namesakes = self._good.portable(library.path), self._bad_by_stem.get(_slot(library), [])
        in_place = (other for other in namesakes if self._bad.portable(other.path) == place)
        of_package = (other for other in namesakes if library.package and other.package == library.package)
        return next(in_place, None) or (None if self._has_package_of(library) else next(of_package, None))

    def _has_package_of(self, library: RecordedLibrary) -> bool:
        """Whether BAD has the very release of the package that owns one of GOOD's files."""
        package = self._good.packages.get(library.package)
        return bool(package and package == self._bad.packages.get(library.package)) and not self._bad.is_from_a_report

    def _is_lost(self, library: RecordedLibrary) -> bool:
        """Whether BAD has its package and not the file. conda's links, such as libblas, come with other packages."""
        is_a_link = product_of(library.path) != library.product
        return self._has_package_of(library) and not is_a_link and not self._counterpart(library)

    def _by_variable(self, change: LibraryChange, good: RecordedLoad, bad: RecordedLoad) -> Cause | None:
        if bad.found_through in LOADER_PATHS and bad.entry in self.surplus_entries(bad.found_through):
            return ChangedPathEntry(bad.found_through, bad.entry, is_surplus=True, library=change)
        for preload in self.surplus_entries("LD_PRELOAD") if bad.path else ():
            if posixpath.dirname(preload) == posixpath.dirname(bad.path):  # MKL opens its parts beside itself
                return ChangedPathEntry("LD_PRELOAD", preload, is_surplus=True, library=change)
        if good.found_through in LOADER_PATHS:
            entry = self._bad.local(self._good.portable(good.entry))
            entries = _entries(self._bad, good.found_through)
            comes_later = bad.entry in entries and entry in entries[entries.index(bad.entry) + 1 :]
            if entry not in entries or comes_later:
                return ChangedPathEntry(good.found_through, entry, is_surplus=False, library=change)
        return None

    def _by_installation(self, change: LibraryChange) -> Cause | None:
        good, bad = change
        if not good or (bad and bad.identity == good.identity):
            return None
        if bad and good.product != bad.product and (switch := self._changed_switch(change)):
            return switch
        original = self._counterpart(good)
        if bad and original and bad != original and original.identity == good.identity and not bad.package:
            return ChangedFile(change, "", is_stray=True)
        package = self.changed_package(good.package, change)
        return package or ChangedFile(change, good.package if self._has_package_of(good) else "")

    def _changed_switch(self, change: LibraryChange) -> ChangedPackage | None:
        """conda chooses a BLAS or an OpenMP runtime by the build of a package that holds only links."""
        is_openmp = change.good and change.good.product and change.good.product.family == "openmp"
        switches = (CONDA_GNU_OPENMP.name,) if is_openmp else CONDA_BLAS_SWITCHES
        changed = (self.changed_package(name, change) for name in switches)
        return next((package for package in changed if package and package.bad), None)


def _slot(library: RecordedLibrary) -> str:
    return stem(library.path) + (f":{library.product.key}" if library.is_linked_in and library.product else "")


def _entries(snapshot: Snapshot, variable: str) -> list[str]:
    return entries_of(variable, snapshot.variables.get(variable, ""))


def _builds(snapshot: Snapshot, importer: Importer) -> set[object]:
    libraries = (snapshot.libraries.get(load.path) for load in importer.loads.values())
    return {library.identity for library in libraries if library}
