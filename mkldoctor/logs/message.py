"""An error that was read in a log. It may come from another machine, so it has several possible causes."""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import ClassVar

from mkldoctor.discovery.facts import Setup
from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence
from mkldoctor.logs.clues import Clues


@dataclass(frozen=True)
class Message(Fact):
    max_causes = 3
    has_one_cause: ClassVar[bool] = False  # all messages of the class in a log, whatever their fields

    line: str = field(default="", kw_only=True, compare=False)  # the first one that said it
    clues: Clues = field(default=Clues(), kw_only=True, compare=False)

    @property
    def setup(self) -> Setup:
        return self.clues.setup

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        """The rule for a live fact also judges the message that its cause leads to."""
        return ("load", "build", "runtime", "logs")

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
    def footnotes(self) -> tuple[str, ...]:
        is_foreign = re.search(r"\.(dll|dylib)\b", self.line)
        return ("The text is from Windows or macOS, and these commands are for Linux.",) if is_foreign else ()
