"""The base of everything that rules judge."""

from __future__ import annotations

from typing import ClassVar, Literal


class Fact:
    max_causes: ClassVar[int | None] = 1  # how many of the rules that match it are heard; None for all

    @property
    def subject(self) -> str:
        """Tells it from other facts, and stays the same while a fix is tried."""
        return type(self).__name__

    @property
    def severity(self) -> Literal["error", "warning", "info"]:
        return "error"

    @property
    def footnotes(self) -> tuple[str, ...]:
        """Evidence that belongs under every finding about it."""
        return ()
