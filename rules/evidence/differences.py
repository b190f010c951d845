"""Words for the differences between GOOD and BAD."""

from __future__ import annotations

from collections.abc import Iterator

from mkldoctor.errors import unhandled
from mkldoctor.finding import Evidence
from mkldoctor.snapshot.causes import (
    Cause,
    ChangedFile,
    ChangedMachine,
    ChangedPackage,
    ChangedPathEntry,
    ChangedVariable,
    LibraryChange,
)
from mkldoctor.snapshot.facts import ChangedChoice, Contrast
from mkldoctor.snapshot.model import RecordedLibrary
from mkldoctor.text import listed


def statement(cause: Cause) -> str:
    """What is so in BAD, as a clause."""
    match cause:
        case ChangedVariable(name, good, bad):
            if bad is None:
                return f"{name} is not set, where it was {good}"
            return f"{name} is {bad}, " + ("where it was not set" if good is None else f"not {good}")
        case ChangedPathEntry():
            return _about_an_entry(cause)
        case ChangedFile():
            return _about_a_file(cause)
        case ChangedPackage():
            return _about_a_package(cause)
        case ChangedMachine(name, good, bad):
            return f"its {name} has {bad}, not {good}" if name == "CPU" else f"it has {bad}, not {good}"
    raise unhandled(cause)


def both_copies(fact: Contrast, cause: Cause) -> Iterator[Evidence]:
    """The file on each side, for a cause that changes one."""
    change = cause.library if isinstance(cause, ChangedPathEntry | ChangedFile | ChangedPackage) else None
    if change and change.good:
        yield Evidence.right(f"{fact.good.name}: {_in_full(change.good)}")
    if change and change.bad:
        yield Evidence.wrong(f"{fact.bad.name}: {_in_full(change.bad)}")


def reasons(fact: ChangedChoice) -> Iterator[str]:
    for cause in fact.causes[:1]:
        yield f"in {fact.bad.name}, {statement(cause)}"
        yield from both_copies(fact, cause)


def users(importers: tuple[str, ...]) -> str:
    return listed(user_names(importers))


def user_names(importers: tuple[str, ...]) -> list[str]:
    """Without the libraries that were tried by themselves, where something else loads them."""
    return [name for name in importers if not name.startswith("lib")] or list(importers)


def _about_an_entry(cause: ChangedPathEntry) -> str:
    good, bad = cause.library or LibraryChange(None, None)
    if not cause.is_surplus:
        return f"{cause.variable} does not lead to {cause.entry}, which has {good}"
    if not bad:
        return f"{cause.variable} has {cause.entry}"
    return f"{cause.variable} brings in {bad.path}" + (f" in place of {good}" if good else "")


def _about_a_file(cause: ChangedFile) -> str:
    good, bad = cause.library
    if not bad:
        return f"{good} is not there"
    if cause.is_stray:
        return f"a stray {bad.path} is found before {good}"
    if cause.package:
        return f"{bad.name} is not the file that {cause.package} installed"
    return f"it has another build of {bad}" if str(good) == str(bad) else f"it has {bad} in place of {good}"


def _about_a_package(cause: ChangedPackage) -> str:
    good, bad = cause.library or LibraryChange(None, None)
    if not cause.bad:
        return f"{cause.good.name} is not installed" + (f", which has {good}" if good else "")
    releases = f"it has {cause.bad} in place of {cause.good.release}"
    if not good:
        return releases
    if not bad:
        return f"{releases}, and so no {good.name}"
    if good.product != bad.product:
        return f"{releases}, and so {bad.name} is {bad.title}"
    return f"{releases}, and so " + (f"another {bad.name}" if good.name == bad.name else f"{bad.name} for {good.name}")


def _in_full(library: RecordedLibrary) -> str:
    facts = [
        library.title if library.product else "",
        f"from {library.package}" if library.package else "from no package",
        "" if library.size is None else f"{library.size:,} bytes",
    ]
    return f"{library.path} ({', '.join(filter(None, facts))})"
