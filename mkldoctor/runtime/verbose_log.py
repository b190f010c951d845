"""What ran, according to a saved log."""

from __future__ import annotations

from mkldoctor.finding import Report
from mkldoctor.runtime.kernel_stats import KernelStats


class VerboseLog:
    """Feed it every line of a log, verbose or not."""

    def __init__(self) -> None:
        self._stats = KernelStats()

    def feed(self, line: str) -> None:
        self._stats.feed(line)

    def report(self) -> Report | None:
        """None if there was no verbose line. The log may be from anywhere, so this machine is not consulted."""
        if not (usage := self._stats.usage()):
            return None
        from mkldoctor.engine import diagnose
        from mkldoctor.runtime.facts import LibraryActivity
        from mkldoctor.runtime.run_context import RunContext

        findings = diagnose([LibraryActivity(one, RunContext()) for one in usage], "runtime")
        return Report(tuple(findings), details={"usage": usage})
