"""Which of the differences explain a failure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mkldoctor.atlas.products import stem
from mkldoctor.snapshot.causes import (
    Cause,
    ChangedFile,
    ChangedMachine,
    ChangedPackage,
    ChangedPathEntry,
    LibraryChange,
    distinct_causes,
)
from mkldoctor.snapshot.library_changes import LibraryMatcher, TracedChange
from mkldoctor.snapshot.machine_changes import changed_variables, instruction_set
from mkldoctor.snapshot.model import RecordedFinding, Snapshot
from mkldoctor.snapshot.variables import KERNEL_VARIABLES, LOADER_PATHS, PATH_LISTS

_RULES_ABOUT_LIBC = ("glibc-too-old", "glibc-on-musl", "executable-stack")
_RULES_ABOUT_THE_CPU = ("cpu-too-old",)
_RULES_ABOUT_KERNELS = ("mkl-kernels-missing",)
_MAX_CAUSES = 3


class FailureTracer:
    def __init__(self, good: Snapshot, bad: Snapshot, matcher: LibraryMatcher, changes: Sequence[TracedChange]) -> None:
        self._good, self._bad = good, bad
        self._matcher = matcher
        # Installers keep an environment consistent, and hands do not.
        self._changes = sorted(changes, key=lambda change: isinstance(change.cause, ChangedPackage))

    def causes_of(self, finding: RecordedFinding) -> tuple[list[Cause], bool]:
        """The likeliest first, and whether they take part in it. If none does, those that changed a library."""
        traced = [
            *self._in_the_machine(finding),
            *self._in_variables(finding),
            *self._in_libraries(finding),
            *self._in_packages(finding),
            *self._in_loader_paths(finding),
        ] or list(self._in_absent_files(finding))
        guesses = (change.cause for change in self._changes if change.importer or change.library.bad is None)
        return distinct_causes(traced or guesses)[:_MAX_CAUSES], bool(traced)

    def _in_the_machine(self, finding: RecordedFinding) -> Iterator[Cause]:
        good, bad = self._good.machine, self._bad.machine
        if not (good and bad):
            return
        if finding.rule in _RULES_ABOUT_LIBC and good.libc != bad.libc:
            yield ChangedMachine("libc", good.libc, bad.libc)
        ours, theirs = instruction_set(good.cpu), instruction_set(bad.cpu)
        if finding.rule in (*_RULES_ABOUT_THE_CPU, *_RULES_ABOUT_KERNELS) and ours != theirs:
            yield ChangedMachine("CPU", ours, theirs)

    def _in_variables(self, finding: RecordedFinding) -> Sequence[Cause]:
        """A list of folders counts by the library that it brings in."""
        names = [*finding.variables, *(KERNEL_VARIABLES if finding.rule in _RULES_ABOUT_KERNELS else ())]
        return changed_variables(self._good, self._bad, [name for name in names if name not in PATH_LISTS])

    def _in_libraries(self, finding: RecordedFinding) -> Iterator[Cause]:
        stems = _stems_in(finding)
        for change in self._changes:
            if any(library and stem(library.path) in stems for library in change.library):
                yield change.cause

    def _in_absent_files(self, finding: RecordedFinding) -> Iterator[Cause]:
        """BAD records a file of no package only if it loads, so only the failure shows that it is gone."""
        absent = _stems_in(finding) - set(map(stem, self._bad.libraries))
        for library in self._good.libraries.values():
            if stem(library.path) in absent and not library.package:
                yield ChangedFile(LibraryChange(library, None), "")

    def _in_packages(self, finding: RecordedFinding) -> Iterator[Cause]:
        owners = (self._bad.libraries[path].package for path in finding.paths if path in self._bad.libraries)
        return filter(None, map(self._matcher.changed_package, (*owners, *finding.packages)))

    def _in_loader_paths(self, finding: RecordedFinding) -> Iterator[Cause]:
        """An entry that brings in no library, as when it names a file that is not there."""
        for variable in LOADER_PATHS:
            surplus = self._matcher.surplus_entries(variable) if variable in finding.variables else []
            named = (entry for entry in surplus if entry.rpartition("/")[2] in finding.names)
            yield from (ChangedPathEntry(variable, entry, is_surplus=True) for entry in named)


def _stems_in(finding: RecordedFinding) -> set[str]:
    return set(map(stem, (*finding.names, *finding.paths, finding.key.partition(":")[2])))
