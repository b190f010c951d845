"""An error that was read in a log. It may come from another machine, so it has several possible causes."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import field, fields, replace
from enum import IntEnum
from typing import ClassVar

from mkldoctor.discovery.facts import Setup
from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence
from mkldoctor.frozen import frozen
from mkldoctor.logs.clues import Clues
from mkldoctor.logs.platforms import Platform, possible_platforms

MAX_CAUSES = 3


class Standing(IntEnum):
    """Orders the readings of one line. All but IN_CODE are the ranks of catalogue entries."""

    ONLY = 0
    FIRST = 1
    IN_CODE = 2
    LAST = 3
    FALLBACK = 4


@frozen
class Message(Fact):
    """What one error says, with the line that it was read from."""

    max_causes = MAX_CAUSES
    has_one_cause: ClassVar[bool] = False  # all messages of the class in a log, whatever their fields

    live_topic: ClassVar[str] = "load"  # of the facts that lead to it

    line: str = field(default="", kw_only=True, compare=False)  # the first one that said it
    line_numbers: frozenset[int] = field(default=frozenset(), kw_only=True, compare=False)  # with its consequences'
    is_outlived: bool = field(default=False, kw_only=True, compare=False)  # the configure step went on to its end
    platforms: tuple[Platform, ...] = field(default=("linux",), kw_only=True, compare=False)  # likeliest first
    clues: Clues = field(default=Clues(), kw_only=True, compare=False)

    @property
    def setup(self) -> Setup:
        return self.clues.setup

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        """The rule for a live fact also judges the message that its cause leads to."""
        return (cls.live_topic, "logs")

    @property
    def variant(self) -> Hashable:
        """Messages of one class and variant are taken to have one cause, and their tuples are joined."""
        values = () if self.has_one_cause else (getattr(self, entry.name) for entry in fields(self) if entry.compare)
        return ",".join(str(value) for value in values if not isinstance(value, tuple))

    @property
    def subject(self) -> str:
        return self.names_involved[0] if self.names_involved else str(self.variant)

    @property
    def confidence(self) -> Confidence:
        return "likely"

    @property
    def is_math(self) -> bool:
        """False if it is about another project's library."""
        return True

    @property
    def is_aside(self) -> bool:
        """Whether it is worth an answer only when the text holds nothing worse."""
        return False

    @property
    def standing(self) -> Standing:
        return Standing.IN_CODE

    @property
    def specificity(self) -> int:
        """How much it asks of the text around it. Of two readings with one standing, the more specific comes first."""
        return 0

    def seen_in(self, nearby: str) -> Message | None:
        """The message as the lines around it show it. None if they rule it out."""
        return replace(self, platforms=tuple(possible_platforms(nearby)))

    def rivals(self, other: Message) -> bool:
        """Whether the two are readings of one line, of which at least one is the catalogue's."""
        are_both_in_code = self.standing is other.standing is Standing.IN_CODE
        return not (are_both_in_code or self.line_numbers.isdisjoint(other.line_numbers))
