"""Take out of a modelled process the failures that rest on something that could not be read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mkldoctor.atlas.products import is_math_library
from mkldoctor.finding import Unknown
from mkldoctor.load.mkl_dlopen import NoKernel
from mkldoctor.loader.libc import USUAL_CACHE
from mkldoctor.loader.outcomes import Failure, NotFound, Unloadable, Unresolved
from mkldoctor.loader.process import Process
from mkldoctor.target import Target


def unreadable(target: Target, path: str, *, named: bool = False) -> Unknown | None:
    reason = target.binaries.why_unreadable(path)
    return Unknown(path, f"cannot be read: {reason}", named) if reason else None


def split_off_unknown(
    failures: Sequence[Failure | NoKernel], process: Process, *, named: bool
) -> tuple[list[Failure | NoKernel], list[Unknown]]:
    """The failures that are certain, and what leaves the others open."""
    certain: list[Failure | NoKernel] = []
    unknown: list[Unknown] = []
    for failure in failures:
        gaps = (unreadable(process.target, path, named=named) for path in _places_tried(failure))
        if gap := next(filter(None, gaps), None):
            unknown.append(gap)
        elif isinstance(failure, Unloadable) and not named and _has_a_damaged_table(failure, process):
            unknown.append(Unknown(failure.path, failure.reason))
        else:
            certain.append(failure)
    if unknown:  # the file that could not be read may define them
        certain = [failure for failure in certain if not isinstance(failure, Unresolved)]
    return certain, unknown


def _places_tried(failure: Failure | NoKernel) -> Iterator[str]:
    if isinstance(failure, NotFound):
        yield from (path for path, _ in failure.tried)
        if "/" not in failure.name:
            yield USUAL_CACHE
    elif isinstance(failure, NoKernel):
        yield from (f"{failure.requester.origin}/{name}" for name in failure.names)


def _has_a_damaged_table(failure: Unloadable, process: Process) -> bool:
    """It was mapped, but its symbols cannot be told. In a math library, that is itself the answer."""
    binary = process.target.binaries.get(failure.path)
    return binary in process.loaded and not is_math_library(failure.path)
