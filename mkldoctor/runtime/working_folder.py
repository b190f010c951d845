"""A job whose working folder is gone. Apart from the other facts, since `explain` loads the rule that judges it."""

from __future__ import annotations

from mkldoctor.fact import Fact
from mkldoctor.frozen import frozen


@frozen
class WorkingFolderGone(Fact):
    """A job's MKL could not locate its own file."""

    file: str
    was_gone_at_start: bool

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        return ("logs",)  # its rule also explains the pasted message

    @property
    def subject(self) -> str:
        return self.file
