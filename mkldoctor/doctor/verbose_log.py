"""`explain verbose.log`: what ran, according to a saved log."""

from __future__ import annotations

from mkldoctor.finding import Report
from mkldoctor.gather.run.tally import Tally


class VerboseLog:
    """Feed it every line of a log, verbose or not."""

    def __init__(self) -> None:
        self._tally = Tally()

    def feed(self, line: str) -> None:
        self._tally.feed(line)

    def report(self) -> Report | None:
        """None if there was no verbose line. The log may be from anywhere, so this machine is not consulted."""
        if not (usage := self._tally.usage()):
            return None
        from mkldoctor.facts.run import Activity
        from mkldoctor.facts.scene import Scene
        from mkldoctor.rules import diagnose

        findings = diagnose([Activity(one, Scene()) for one in usage], "run")
        return Report(tuple(findings), details={"usage": usage})
