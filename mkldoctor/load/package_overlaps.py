"""Math libraries that two packages both claim."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.atlas.products import is_math_library, product_of
from mkldoctor.discovery.describe import Describer
from mkldoctor.fact import Fact
from mkldoctor.target import Package
from mkldoctor.target.packages import canonical

if TYPE_CHECKING:
    from mkldoctor.load.facts import PackageOverlap, WrongCopy

_FRAMEWORK_CORES = tuple(f"/{framework.module}/{core}" for framework in FRAMEWORKS.values() for core in framework.cores)


def overlaps(describer: Describer, files: Iterable[str]) -> Iterator[PackageOverlap]:
    packages = describer.target.packages
    shared: dict[tuple[Package, ...], list[str]] = {}
    for path in files:
        if is_math_library(path) or path.endswith(_FRAMEWORK_CORES):
            owners = packages.owners(path)
            records = {packages.recorded(owner, path) for owner in owners}
            installers = {owner.installer == "conda" for owner in owners}
            # Wheels that vendor the very same file do no harm, and conda settles its own clashes.
            if len(installers) > 1 or (installers == {False} and len(records) > 1):
                shared.setdefault(tuple(owners), []).append(path)
    for claimants, paths in shared.items():
        from mkldoctor.load.facts import PackageOverlap

        with_math = [package for package in claimants if any(map(_is_intel_math, package.libraries))]
        on_disk = _whose_copy(describer, claimants, paths)
        yield PackageOverlap(
            paths=tuple(paths),
            owners=tuple(map(describer.owner, claimants)),
            on_disk=describer.owner(on_disk) if on_disk else None,
            with_math=describer.owner(with_math[0]) if len(with_math) == 1 else None,
        )


def with_overlaps(
    describer: Describer, failures: Sequence[Fact], overlapping: Sequence[PackageOverlap]
) -> tuple[list[Fact], list[PackageOverlap]]:
    """The failures, each with the overlap that causes it, and the overlaps that cause none."""
    from mkldoctor.load.facts import WrongCopy

    facts = list(failures)
    harmless = list(overlapping)
    for position, fact in enumerate(failures):
        for overlap in overlapping:
            if isinstance(fact, WrongCopy) and _is_caused_by(describer, fact, overlap):
                facts[position] = replace(fact, overlap=overlap)
                if fact.severity == "error" and overlap in harmless:
                    harmless.remove(overlap)
    return facts, harmless


def _is_caused_by(describer: Describer, fact: WrongCopy, overlap: PackageOverlap) -> bool:
    """The library that lacks something is one package's copy, and its user was not made for that package."""
    if not (fact.loaded and overlap.on_disk and fact.loaded.real_path in map(describer.real, overlap.paths)):
        return False
    if not (user := describer.package(fact.needed_by[0].path)):
        return True
    required = {canonical(re.split(r"[^\w.-]", line)[0]) for line in user.requirements}
    made_for = [owner for owner in overlap.owners if owner.pin.name in (user.name, *required)]
    return made_for != [overlap.on_disk]


def _whose_copy(describer: Describer, claimants: Iterable[Package], paths: list[str]) -> Package | None:
    packages, fs = describer.target.packages, describer.target.fs

    def matches(package: Package) -> bool:
        records = ((path, packages.recorded(package, path)) for path in filter(fs.exists, paths))
        return all(record and record.size == fs.stat(path).st_size for path, record in records)

    matching = list(filter(matches, claimants))
    return matching[0] if len(matching) == 1 else None


def _is_intel_math(path: str) -> bool:
    return bool((product := product_of(path)) and product.family in ("mkl", "onednn"))
