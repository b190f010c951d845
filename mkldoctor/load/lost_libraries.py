"""Math libraries that a package installed and has lost, where only its own ctypes calls would notice."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterator, Sequence

from mkldoctor.atlas.products import Product, is_math_library, product_of
from mkldoctor.load.roots import Planner
from mkldoctor.target import Target


def lost_libraries(target: Target, planner: Planner, files: Sequence[str], openers: Collection[str]) -> Iterator[str]:
    """Slimming removes spare ones. One counts if a neighbour needs it, or it was an opener's last of its kind."""
    present = set(files)
    for wheel in target.packages.wheels:
        named: set[Product | None] = set()
        for path in wheel.libraries:
            if path in present or not is_math_library(path) or target.fs.has_entry(path):
                continue
            if not (package := (planner.package_of(path) or "").removesuffix(".libs")):
                continue
            neighbours = [file for file in files if file.startswith((f"{package}/", f"{package}.libs/"))]
            was_the_last = package in openers and product_of(path) not in {*named, *map(product_of, neighbours)}
            if was_the_last or _is_needed(target, posixpath.basename(path), neighbours):
                named.add(product_of(path))
                yield path


def _is_needed(target: Target, name: str, files: Sequence[str]) -> bool:
    """By a file that is no math library itself, since the parts of a spare one need each other."""
    callers = filter(None, (target.binaries.get(file) for file in files if not is_math_library(file)))
    return not any(file.endswith(f"/{name}") for file in files) and any(name in caller.needed for caller in callers)
