"""When a symbol came and went, claiming nothing about releases that were not sampled."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from mkldoctor.atlas.releases import Release, releases
from mkldoctor.text import version_key


class Presence(NamedTuple):
    having: tuple[Release, ...]
    before: Release | None  # the last sample without it, before it came
    after: Release | None  # the first sample without it, after it went

    def __str__(self) -> str:
        lacking = []
        if self.before:
            lacking.append(f"not yet in {self.before}")
        if self.after:
            lacking.append(f"gone by {self.after}")
        return spans(self.having) + (f" ({'; '.join(lacking)})" if lacking else "")

    def went_before(self, version: str) -> bool:
        return bool(self.after) and version_key(version)[:2] > version_key(self.having[-1].version)[:2]

    def came_after(self, version: str) -> bool:
        return bool(self.before) and version_key(version)[:2] < version_key(self.having[0].version)[:2]


def presence(symbol: str, product: str) -> Presence | None:
    sampled = releases(product)
    having = tuple(release for release in sampled if release.exports(symbol))
    if not having:
        return None
    first, last = having[0].position, having[-1].position
    return Presence(having, sampled[first - 1] if first else None, sampled[last + 1] if sampled[last + 1 :] else None)


def spans(some: Sequence[Release]) -> str:
    """`MKL 2018.0.0 to 2024.0.0`, with a span for each unbroken run of one product's samples."""
    ordered = sorted(some, key=lambda release: (release.product, release.position))
    runs = groupby(enumerate(ordered), key=lambda pair: (pair[1].product, pair[1].position - pair[0]))
    return ", ".join(_span([release for _, release in run]) for _, run in runs)


def _span(run: list[Release]) -> str:
    first, last = str(run[0]), str(run[-1])
    if len(run) == 1:
        return first
    return f"{first} to {run[-1].version if first.split()[0] == last.split()[0] else last}"
