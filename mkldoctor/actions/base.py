from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass


class Action(ABC):
    @abstractmethod
    def commands(self) -> list[str]:
        """Shell lines to paste, with every path and value quoted."""

    def notes(self) -> list[str]:
        return []


@dataclass(frozen=True)
class Run(Action):
    """A shell line that the model cannot try. Whoever makes one quotes it."""

    line: str

    def commands(self) -> list[str]:
        return [self.line]
