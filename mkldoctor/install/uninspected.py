"""Where part of an install could not be seen, a missing library may be in that part."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.finding import Finding
from mkldoctor.install.destination import Destination
from mkldoctor.install.overlay import libraries_of
from mkldoctor.install.plan import Plan
from mkldoctor.target import Target

_ABSENT = ("library-not-found", "library-off-path")
_WRONG_RELEASE = ("soname-mismatch", "symbol-too-new", "symbol-removed", "mkl-layer-missing")
_IS_A_LIBRARY = re.compile(r"mkl|onednn.*|intel-openmp|tbb")
_SHARE_NO_LIBRARY = {"numpy", "scipy"}  # they rename theirs
_MAY_SHIP_ONE = re.compile("|".join(["mkl|intel|dnn|openmp|tbb|blas|lapack", *FRAMEWORKS]))


def may_yet_arrive(finding: Finding, plan: Plan, destination: Destination, after: Target) -> bool:
    uninspected = {posixpath.basename(name) for name in plan.uninspected} - _SHARE_NO_LIBRARY
    if finding.rule in _WRONG_RELEASE:
        return any(map(_IS_A_LIBRARY.fullmatch, uninspected))
    if finding.rule not in _ABSENT or not uninspected:
        return False
    return any(map(_MAY_SHIP_ONE.search, uninspected)) or finding.subject in _needed_from_other_packages(
        plan, destination, after
    )


def _needed_from_other_packages(plan: Plan, destination: Destination, after: Target) -> Iterator[str]:
    """What the new files look for outside their own package, and so expect of another one."""
    for package in plan.packages:
        paths = libraries_of(package, destination)
        own = set(map(posixpath.dirname, paths))
        for path in paths:
            if binary := after.binaries.get(path):
                relative = re.findall(r"\$\{?ORIGIN\}?([^:]*)", binary.runpath or binary.rpath or "")
                if any(posixpath.normpath(posixpath.dirname(path) + steps) not in own for steps in relative):
                    yield from binary.needed
