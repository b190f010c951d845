"""Every way in which two snapshots can differ. Prefixes, host names and orders are none."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mkldoctor.atlas.products import stem
from mkldoctor.atlas.thread_pools import STACK_VARIABLES
from mkldoctor.sections import Difference
from mkldoctor.snapshot.model import RecordedLibrary, RecordedMachine, RecordedShadow, Snapshot
from mkldoctor.snapshot.variables import PATH_LISTS, THREAD_VARIABLES, TUNING_VARIABLES, entries_of

Trait = tuple[str, str]  # the `kind` and the `name` of a `Difference`

# The kernel derives the default from the memory that it finds, so that it varies between machines of one model.
_AMPLE_PROCESSES = 16_384


def differences(good: Snapshot, bad: Snapshot) -> list[Difference]:
    ours, theirs = dict(_traits(good)), dict(_traits(bad))
    found = (Difference(*trait, ours.get(trait), theirs.get(trait)) for trait in sorted(ours.keys() | theirs.keys()))
    return [difference for difference in found if _counts(difference, good, bad)]


def fingerprint(snapshot: Snapshot) -> bytes:
    """Equal for snapshots that differ in nothing."""
    return _digest(snapshot, _traits(snapshot))


def rough_fingerprint(snapshot: Snapshot) -> bytes:
    """Equal also where they differ in packages and variables that change no library, result or speed."""
    telling = {*THREAD_VARIABLES, *TUNING_VARIABLES, *STACK_VARIABLES}
    traits = [
        (trait, value)
        for trait, value in _traits(snapshot)
        if trait[0] in ("machine", "library") or trait[1] in telling
    ]
    return _digest(snapshot, traits)


def _digest(snapshot: Snapshot, traits: Iterable[tuple[Trait, str]]) -> bytes:
    loads = (
        (importer.name, name, library.identity if (library := snapshot.libraries.get(load.path)) else None)
        for importer in snapshot.importers.values()
        for name, load in importer.loads.items()
    )
    findings = ((finding.key or finding.rule, finding.severity) for finding in snapshot.findings)
    gaps = (snapshot.portable(gap.subject) for gap in snapshot.unknown)
    parts = sorted({ascii(part) for part in (*traits, *loads, *findings, *gaps)})
    return hashlib.sha256("\n".join(parts).encode()).digest()


def library_trait(library: RecordedLibrary) -> Trait:
    if library.is_linked_in and library.product:
        return "library", f"{library.product.title} inside {stem(library.path)}"
    return "library", stem(library.path)


def shadow_trait(shadow: RecordedShadow) -> Trait:
    return "package", f"another {shadow.name}"


def effective_limit(name: str, limit: int | None) -> int | None:
    """None for one that is as good as unlimited."""
    return None if name == "processes" and (limit or 0) >= _AMPLE_PROCESSES else limit


def _counts(difference: Difference, good: Snapshot, bad: Snapshot) -> bool:
    """What only one of them could know is no difference."""
    if difference.good is None or difference.bad is None:
        is_partial = good.is_from_a_report or bad.is_from_a_report
        return difference.kind != "machine" and not (is_partial and difference.kind == "package")
    if difference.kind == "package" and (good.is_from_a_report or bad.is_from_a_report):  # which names no builds
        return good.packages[difference.name].version != bad.packages[difference.name].version
    return difference.good != difference.bad


def _traits(snapshot: Snapshot) -> Iterator[tuple[Trait, str]]:
    if snapshot.environment:
        yield ("machine", "Python"), snapshot.environment.python
    if snapshot.machine:
        yield from ((("machine", name), value) for name, value in _machine(snapshot.machine))
    for package in snapshot.packages.values():
        yield ("package", package.name), package.release
    yield from ((shadow_trait(shadow), shadow.found_through) for shadow in snapshot.shadows)
    for name, value in snapshot.variables.items():
        entries = entries_of(name, value) if name in PATH_LISTS else [value]
        if entries:
            yield ("variable", name), ":".join(sorted(set(map(snapshot.portable, entries))))
    builds: defaultdict[Trait, set[str]] = defaultdict(set)
    for library in snapshot.libraries.values():
        if library.product:
            builds[library_trait(library)].add(_build(library))
    yield from ((trait, " and ".join(sorted(own))) for trait, own in builds.items())


def _machine(machine: RecordedMachine) -> Iterator[tuple[str, str]]:
    yield "distribution", machine.distribution
    yield "libc", machine.libc
    yield "CPU", machine.cpu.model or machine.cpu.vendor
    yield "CPU flags", " ".join(sorted(machine.cpu.flags))
    if machine.cpus:
        yield "CPUs", str(machine.cpus)
    for name, limit in machine.limits.items():
        yield f"limit on {name}", "unlimited" if effective_limit(name, limit) is None else str(limit)


def _build(library: RecordedLibrary) -> str:
    size = "" if library.size is None else f", {library.size:,} bytes"
    return library.title + size + (f", build {library.build_id[:12]}" if library.build_id else "")
