"""The differences that a user can undo: each is one respect in which BAD could be made like GOOD."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from mkldoctor.snapshot.model import RecordedLibrary, RecordedPackage


class LibraryChange(NamedTuple):
    """What stands in BAD for a library of GOOD. Either may be missing."""

    good: RecordedLibrary | None
    bad: RecordedLibrary | None


class ChangedVariable(NamedTuple):
    name: str
    good: str | None
    bad: str | None


class ChangedPathEntry(NamedTuple):
    """An entry of LD_PRELOAD or LD_LIBRARY_PATH, spelled for BAD."""

    variable: str
    entry: str
    is_surplus: bool  # only BAD has it; otherwise BAD lacks it, or has it too late
    library: LibraryChange | None = None


class ChangedFile(NamedTuple):
    """A library that is gone, replaced or shadowed, though no package has changed."""

    library: LibraryChange
    package: str  # of GOOD's copy, if BAD has the same release of it
    is_stray: bool = False  # BAD has GOOD's copy too, and finds first another that no package owns


class ChangedPackage(NamedTuple):
    good: RecordedPackage
    bad: RecordedPackage | None
    library: LibraryChange | None = None


class ChangedMachine(NamedTuple):
    name: str
    good: str
    bad: str


Cause = ChangedVariable | ChangedPathEntry | ChangedFile | ChangedPackage | ChangedMachine


def what_differs(cause: Cause) -> tuple[str, ...]:
    """Equal for causes that one step undoes. It holds no folder."""
    if isinstance(cause, ChangedPathEntry):
        return "variable", cause.variable
    if isinstance(cause, ChangedFile):
        library = cause.library.good or cause.library.bad
        return ("package", cause.package) if cause.package else ("library", library.name if library else "")
    if isinstance(cause, ChangedPackage):
        return "package", cause.good.name
    return "variable" if isinstance(cause, ChangedVariable) else "machine", cause.name


def distinct_causes(causes: Iterable[Cause]) -> list[Cause]:
    """The first of each kind that one step undoes."""
    firsts: dict[tuple[str, ...], Cause] = {}
    for cause in causes:
        firsts.setdefault(what_differs(cause), cause)
    return list(firsts.values())
