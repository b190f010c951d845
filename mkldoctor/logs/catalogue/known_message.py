"""A line that matches a catalogue entry."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import field, replace

from mkldoctor.finding import Severity
from mkldoctor.frozen import frozen
from mkldoctor.logs.catalogue.entries import CauseEntry, Context, MessageEntry, search
from mkldoctor.logs.message import Message, Standing
from mkldoctor.logs.platforms import TITLES, possible_platforms


@frozen
class KnownMessage(Message):
    """A match of one catalogue entry, with the values of its named groups."""

    id: str
    values: tuple[tuple[str, str], ...]  # the pattern's named groups
    entry: MessageEntry = field(compare=False)
    causes: tuple[tuple[CauseEntry, Context], ...] = field(default=(), compare=False)  # that fit; likeliest first
    is_foreign: bool = field(default=False, compare=False)  # it fits only if the text is from another platform

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        return ("logs",)

    def seen_in(self, nearby: str) -> Message | None:
        """Where the text shows no platform, an entry for another one is taken too, but yields to all else."""
        platforms = possible_platforms(nearby)
        for at, platform in enumerate(platforms):
            context = self.entry.conditions.met_in(Context(nearby, platform, dict(self.values)))
            if context and ((causes := self._causes_in(context)) or self.entry.known):
                values = tuple(context.values.items())
                return replace(self, values=values, causes=causes, platforms=tuple(platforms[at:]), is_foreign=at > 0)
        return None

    def _causes_in(self, context: Context) -> tuple[tuple[CauseEntry, Context], ...]:
        causes = [(cause, met) for cause in self.entry.causes if (met := cause.conditions.met_in(context))]
        return tuple(
            sorted(causes, key=lambda pair: not any(search(regex, context.text) for regex in pair[0].likelier_if))
        )

    @property
    def variant(self) -> Hashable:
        return self.id

    @property
    def severity(self) -> Severity:
        return (self.causes[0][0].severity or self.entry.severity) if self.causes else "info"

    @property
    def standing(self) -> Standing:
        return Standing.FALLBACK if self.is_foreign else Standing[self.entry.rank.upper()]

    @property
    def specificity(self) -> int:
        conditions = self.entry.conditions
        return len(conditions.when) + (len(conditions.on) == 1)

    @property
    def footnotes(self) -> tuple[str, ...]:
        title = TITLES[self.platforms[0]]
        return (f"The text does not show its system; this answer is for {title}.",) if self.is_foreign else ()

    @property
    def is_aside(self) -> bool:
        return self.standing is Standing.FALLBACK
