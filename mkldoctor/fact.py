"""What collectors hand to the rules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from mkldoctor.finding import Confidence, Severity, Unknown
from mkldoctor.location import Location


class Fact:
    """Something that was seen, as a frozen value. Its properties are the defaults of each finding about it."""

    max_causes: ClassVar[int | None] = 1  # how many of the rules that explain it are heard; None if they do not compete

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        """The folders of `rules/` that judge it: for a fact in `mkldoctor/load`, `rules/load`."""
        return (cls.__module__.split(".")[1],)

    @property
    def subject(self) -> str:
        """Tells it from other facts of its kind. It holds no folder, and stays the same while a fix is tried."""
        return ""

    @property
    def severity(self) -> Severity:
        return "error"

    @property
    def confidence(self) -> Confidence:
        return "certain"

    @property
    def locations(self) -> tuple[Location, ...]:
        return ()

    @property
    def names_involved(self) -> tuple[str, ...]:
        """Symbols, versions and libraries, by which an error message is matched to it."""
        return ()

    @property
    def footnotes(self) -> tuple[str, ...]:
        """Evidence that belongs under every finding about it."""
        return ()


class Collected(NamedTuple):
    """All that a collector found out."""

    facts: Sequence[Fact]
    unknown: Sequence[Unknown] = ()
    symptoms: Sequence[Fact] = ()  # failures that count only if no fact explains them; the most telling first
