"""State how BAD differs from GOOD. Each difference goes to the gravest fact that it explains, and to no other."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import PRODUCTS, stem
from mkldoctor.fact import Fact
from mkldoctor.snapshot import machine_changes
from mkldoctor.snapshot.causes import Cause, ChangedFile, ChangedPackage, distinct_causes, what_differs
from mkldoctor.snapshot.facts import (
    ChangedBlas,
    ChangedChoice,
    ChangedKernel,
    ChangedLibrary,
    ChangedThreading,
    FailingReference,
    MissingImporter,
    NewFindings,
    OtherDifferences,
    ShadowedImporters,
    Side,
)
from mkldoctor.snapshot.failure_causes import FailureTracer
from mkldoctor.snapshot.library_changes import LibraryMatcher, TracedChange
from mkldoctor.snapshot.model import Importer, RecordedFinding, RecordedLibrary, RecordedShadow, Snapshot
from mkldoctor.snapshot.traits import differences, library_trait, shadow_trait
from mkldoctor.snapshot.variables import KERNEL_VARIABLES, THREADING_VARIABLES

# What a process has chosen for one job, from the libraries that it loads.
Chooser = Callable[[Sequence[RecordedLibrary]], set[str]]

_INTERFACES = ("blas", "lapack")  # the reference libraries, or else thin wrappers of another BLAS


class Comparison:
    def __init__(self, good: Side, bad: Side) -> None:
        self.good, self.bad = good, bad
        self._matcher = LibraryMatcher(good.snapshot, bad.snapshot)
        self._changes = self._matcher.changes()
        self.differences = differences(good.snapshot, bad.snapshot)
        self._explained: set[tuple[str, ...]] = set()
        self._settled: set[str] = set()  # the importers whose other libraries follow from what has been said

    def facts(self) -> list[Fact]:
        """In the order in which they claim the differences."""
        return [
            *self.new_findings(self.bad.snapshot.findings),
            *self._shadowed_importers(),
            *self._missing_importers(),
            *self._choices(ChangedBlas, _blas, ()),
            *self._choices(ChangedThreading, _threading, THREADING_VARIABLES),
            *self._kernels(),
            *self._libraries(),
            *machine_changes.facts(self.good, self.bad, self._explained),
            *self._errors_of_good(),
            *self._rest(),
        ]

    def new_findings(self, findings: Iterable[RecordedFinding]) -> Iterator[NewFindings]:
        """Those of BAD's findings that GOOD lacks, with one fact for each cause."""
        tracer = FailureTracer(self.good.snapshot, self.bad.snapshot, self._matcher, self._changes)
        by_cause: dict[object, NewFindings] = {}
        for finding in findings:
            if finding.severity == "info" or _has(self.good.snapshot, finding):
                continue
            causes, is_traced = tracer.causes_of(finding)
            key = what_differs(causes[0]) if is_traced else finding
            if earlier := by_cause.get(key):
                by_cause[key] = replace(earlier, findings=(*earlier.findings, finding))
            else:
                by_cause[key] = NewFindings(self.good, self.bad, (finding,), tuple(causes), is_traced)
            self._explain(causes[:1])
        yield from by_cause.values()

    def _explain(self, causes: Iterable[Cause]) -> None:
        self._explained.update(map(what_differs, causes))

    def _is_explained(self, cause: Cause) -> bool:
        return what_differs(cause) in self._explained

    def _shadowed_importers(self) -> Iterator[ShadowedImporters]:
        good = self.good.snapshot
        usual = {shadow.name for shadow in good.shadows}
        by_entry: defaultdict[str, list[RecordedShadow]] = defaultdict(list)
        for shadow in self.bad.snapshot.shadows:
            importer = good.importers.get(shadow.name)
            if importer and shadow.name not in usual and any(map(_is_math, _loaded(good, importer))):
                by_entry[shadow.entry].append(shadow)
                self._settled.add(shadow.name)
                self._explained |= {
                    ("package", importer.package),
                    shadow_trait(shadow),
                    ("variable", shadow.found_through),
                }
        return (ShadowedImporters(self.good, self.bad, tuple(shadows)) for shadows in by_entry.values())

    def _missing_importers(self) -> Iterator[MissingImporter]:
        for importer in self.good.snapshot.importers.values():
            libraries = _loaded(self.good.snapshot, importer)
            uses_math = any(map(_is_math, libraries))
            is_a_library = importer.name in importer.loads
            if uses_math and not is_a_library and importer.name not in self.bad.snapshot.importers:
                package = self._matcher.changed_package(importer.package)
                if package and not package.bad and not self._is_explained(package):
                    self._explain([package])
                    yield MissingImporter(self.good, self.bad, importer.name, package)

    def _kernels(self) -> Iterator[ChangedChoice]:
        """Where the CPUs differ, that is the difference to tell of."""
        if not machine_changes.changed_cpu(self.good, self.bad):
            yield from self._choices(ChangedKernel, _kernel, KERNEL_VARIABLES)

    def _choices(self, kind: type[ChangedChoice], choose: Chooser, variables: Sequence[str]) -> Iterator[ChangedChoice]:
        """`variables` are those that make the choice."""
        good, bad = self.good.snapshot, self.bad.snapshot
        importers: defaultdict[tuple[tuple[str, ...], ...], list[str]] = defaultdict(list)
        for name, before in good.importers.items():
            after = bad.importers.get(name)
            if after and after.failures == before.failures and name not in self._settled:
                ours, theirs = choose(_loaded(good, before)), choose(_loaded(bad, after))
                if ours != theirs and ours:
                    importers[tuple(sorted(ours)), tuple(sorted(theirs))].append(name)
        for (in_good, in_bad), names in importers.items():
            by_variable = machine_changes.changed_variables(good, bad, _deciding(variables, {*in_good} ^ {*in_bad}))
            causes = distinct_causes([*by_variable, *self._causes_of_choice(names, choose)])
            if kind is ChangedBlas:
                self._settled.update(names)
            if not (causes and self._is_explained(causes[0])):
                self._explain(causes[:1])
                yield kind(self.good, self.bad, tuple(names), in_good, in_bad, tuple(causes))

    def _causes_of_choice(self, importers: Sequence[str], choose: Chooser) -> Iterator[Cause]:
        """A library of that job that gave way to another; or else another build of the importer itself."""
        for change in self._changes:
            ours, theirs = (choose([library] if library else []) for library in change.library)
            if change.importer in importers and ours != theirs:
                yield change.cause
        for name in importers:
            if package := self._matcher.changed_package(self.good.snapshot.importers[name].package):
                yield package

    def _libraries(self) -> Iterator[ChangedLibrary]:
        by_cause: defaultdict[tuple[str, ...], list[TracedChange]] = defaultdict(list)
        for change in self._changes:
            if change.importer not in self._settled and not self._is_explained(change.cause) and _matters(change):
                by_cause[what_differs(change.cause)].append(change)
        for changes in by_cause.values():
            importers = tuple(dict.fromkeys(change.importer for change in changes if change.importer))
            self._explain([changes[0].cause])
            yield ChangedLibrary(self.good, self.bad, changes[0].library, importers, changes[0].cause)

    def _errors_of_good(self) -> Iterator[FailingReference]:
        for finding in self.good.snapshot.findings:
            if finding.severity == "error":
                yield FailingReference(self.good, self.bad, finding, _has(self.bad.snapshot, finding))

    def _rest(self) -> Iterator[OtherDifferences]:
        changes = (change.library for change in self._changes if self._is_explained(change.cause))
        explained = self._explained | {library_trait(library) for pair in changes for library in pair if library}
        if rest := [found for found in self.differences if (found.kind, found.name) not in explained]:
            yield OtherDifferences(self.good, self.bad, tuple(rest))


def _deciding(variables: Sequence[str], changed: Iterable[str]) -> list[str]:
    """One variable chooses MKL's interface layer, and has no say in anything else."""
    kinds = {mkl.layer_kind(choice) == "interface" for choice in changed}
    return [name for name in variables if (name == "MKL_INTERFACE_LAYER") in kinds]


def _has(snapshot: Snapshot, finding: RecordedFinding) -> bool:
    """The reports of the first release have no keys, so there the rule must do."""
    return any(
        (other.rule, other.severity) == (finding.rule, finding.severity)
        and (other.key == finding.key or not (other.key and finding.key))
        for other in snapshot.findings
    )


def _matters(change: TracedChange) -> bool:
    """An installer's update matters only if it brings another release of a library that computes, and that is used."""
    good, bad = change.library
    if not (_is_math(good) or _is_math(bad)):
        return False
    if not (good and good.product and _is_update(change)):
        return True
    is_used = bool(change.importer) or good.is_linked_in
    return is_used and good.product.family != "openmp" and (not bad or good.title != bad.title)


def _is_update(change: TracedChange) -> bool:
    """Of the system's packages and those of a report, only the files are known."""
    good, bad = change.library
    if bad and bad.is_altered:
        return False
    if isinstance(change.cause, ChangedFile) and not change.cause.package:
        return bool(good and bad and good.package and good.package == bad.package)
    return isinstance(change.cause, ChangedPackage)


def _is_math(library: RecordedLibrary | None) -> bool:
    return bool(library and library.product and library.product.is_math)


def _loaded(snapshot: Snapshot, importer: Importer) -> list[RecordedLibrary]:
    return [snapshot.libraries[load.path] for load in importer.loads.values() if load.path in snapshot.libraries]


def _blas(libraries: Sequence[RecordedLibrary]) -> set[str]:
    products = (library.product for library in libraries if library.product)
    keys = {product.key for product in products if product.family in ("blas", "mkl")}
    own = {PRODUCTS[key].title for key in keys if key not in _INTERFACES}
    return own or ({"the reference BLAS"} if keys else set())


def _threading(libraries: Sequence[RecordedLibrary]) -> set[str]:
    layers = {stem(library.path) for library in libraries if mkl.layer_kind(library.path) in ("threading", "interface")}
    products = (library.product for library in libraries if library.product)
    return layers | {product.title for product in products if product.family == "openmp"}


def _kernel(libraries: Sequence[RecordedLibrary]) -> set[str]:
    return {stem(library.path) for library in libraries if mkl.is_kernel(library.path)}
