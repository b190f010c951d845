"""Try mkldoctor on one environment: healthy, and then broken in several ways."""

from __future__ import annotations

import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, cycle, islice, zip_longest
from random import Random

from tools.wild.breakage import SORTS, Breakage, break_it, possible_breakages
from tools.wild.comparing import BeforeAndAfter
from tools.wild.environment import BuiltEnvironment, ReportedFinding, SavedCopy
from tools.wild.pasting import Paste, first_fixes, verified_fixes, why_it_fails

_MAX_TRIES = 4  # of one sort, for one breakage
_FOUND_WITH_IMPORTS = {False: "found by check", True: "found only by --import"}


class Tally:
    def __init__(self) -> None:
        self.lines: list[str] = []  # what happened, to be printed when an environment is done
        self.counts: Counter[str] = Counter()
        self.ways: Counter[str] = Counter()
        self.seconds: defaultdict[str, float] = defaultdict(float)

    def say(self, line: str) -> None:
        self.lines.append(line)

    def add(self, other: Tally) -> None:
        self.counts.update(other.counts)
        self.ways.update(other.ways)
        for what, seconds in other.seconds.items():
            self.seconds[what] += seconds

    @property
    def time_spent(self) -> str:
        parts = ", ".join(f"{what} {seconds:.0f} s" for what, seconds in self.seconds.items())
        return f"{sum(self.seconds.values()):.0f} s ({parts})"

    @contextmanager
    def timing(self, what: str) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            self.seconds[what] += time.monotonic() - started


class EnvironmentTrial:
    """Raises TrialError if it cannot go on."""

    def __init__(self, built: BuiltEnvironment, tally: Tally) -> None:
        self._built, self._tally = built, tally
        self._modes = [False, True] if built.spec.imports else [False]  # whether `check` is given --import
        self._snapshots = BeforeAndAfter(built)

    def run(self, breakages: int, first_sort: int, random: Random) -> None:
        built = self._built
        with self._tally.timing("building"):
            built.build()
            built.require(built.proof, "the proof")
            healthy = built.save()
        self._check_healthy()
        self._compare_healthy(healthy)
        if not breakages:
            return
        with self._tally.timing("building"):
            choices = possible_breakages(built)
            if built.kind.resync:  # otherwise a fix would be blamed for what the re-sync does by itself
                built.require(f"{built.kind.resync}\n{built.proof}", "re-syncing the healthy environment")
        random.shuffle(choices)
        for ways in islice(cycle(SORTS), first_sort, first_sort + breakages + len(SORTS)):
            if breakages and (culprit := self._break(healthy, choices, ways, random)):
                breakages -= 1
                self._diagnose(*culprit)
        if breakages:
            self._tally.say(f"  {breakages} fewer breakages than wanted: nothing else that was tried did harm")

    def _check_healthy(self) -> None:
        with self._tally.timing("checking"):
            reports = [self._built.check(imports=imports) for imports in self._modes]
        alarms = [finding for report in reports for finding in report["findings"] if finding["severity"] != "info"]
        is_right_one = self._built.is_subject_of(reports[0])
        self._tally.counts.update({"healthy": 1, "quiet": int(not alarms), "right environment": int(is_right_one)})
        self._tally.say(f"  healthy: {'FALSE ALARM ' + _told(alarms) if alarms else 'quiet'}")
        if not is_right_one:
            self._tally.say(f"  WRONG ENVIRONMENT: it checked {(reports[0].get('environment') or {}).get('prefix')}")

    def _compare_healthy(self, healthy: SavedCopy) -> None:
        with self._tally.timing("comparing"):
            self._snapshots.record_before()
            alarms = [finding for finding in self._snapshots.findings_now() if finding["severity"] != "info"]
            self._built.restore(healthy)
        self._tally.counts["quiet diff"] += not alarms
        self._tally.say(f"  diff after unrelated upgrades: {'FALSE ALARM ' + _told(alarms) if alarms else 'quiet'}")

    def _compare_broken(self, culprits: set[str]) -> None:
        """The culprit must be in the very first line, which is stricter than for `check`."""
        with self._tally.timing("comparing"):
            first = self._snapshots.findings_now()[:1]
        leads = any(found["severity"] != "info" and word in found["summary"] for found in first for word in culprits)
        self._tally.counts["first in diff"] += leads
        self._tally.say(f"    diff {'leads with it' if leads else 'MISSES IT'}: {_told(first)}")

    def _break(
        self, healthy: SavedCopy, choices: list[Breakage], ways: tuple[str, ...], random: Random
    ) -> tuple[str, set[str]] | None:
        """The title and the culprits of the first of these ways that makes the proof fail."""
        in_order = random.sample(ways, len(ways))  # in which they take turns
        rounds = zip_longest(*([choice for choice in choices if choice.way == way] for way in in_order))
        of_sort = [choice for choice in chain.from_iterable(rounds) if choice]
        for breakage in of_sort[:_MAX_TRIES]:
            choices.remove(breakage)
            with self._tally.timing("breaking"):
                self._built.restore(healthy)
                title, culprits = str(breakage), breakage.culprits  # while its links still lead somewhere
                if not break_it(self._built, breakage, random):
                    continue
                if self._built.shell(self._built.proof).returncode:
                    self._tally.ways[breakage.way] += 1
                    return title, culprits
            self._tally.counts["harmless"] += 1
        return None

    def _diagnose(self, title: str, culprits: set[str]) -> None:
        counts = self._tally.counts
        with self._tally.timing("checking"):
            broken = self._built.save()
            whole = {imports: self._built.check(imports=imports) for imports in self._modes}
        reports = {imports: report["findings"] for imports, report in whole.items()}
        finders = [
            imports
            for imports, report in whole.items()
            if self._built.is_subject_of(report) and _names(report["findings"], culprits)
        ]
        verdict = _FOUND_WITH_IMPORTS[finders[0]] if finders else "NOT FOUND"
        counts.update(["broken", verdict.lower()])
        imports = finders[0] if finders else self._modes[-1]
        shown = reports[imports]
        self._tally.say(f"  {title}: {verdict} {[finding['rule'] for finding in shown] if finders else _told(shown)}")
        self._compare_broken(culprits)  # each paste starts from `broken` again

        outcomes: dict[tuple[tuple[str, ...], bool], str | None] = {}

        def failure_of(paste: Paste, imports: bool) -> str | None:
            if (key := (paste.commands, paste.must_cure)) not in outcomes:
                with self._tally.timing("pasting"):
                    self._built.restore(broken)
                    outcomes[key] = why_it_fails(self._built, paste, imports=imports)
            return outcomes[key]

        first = first_fixes(shown)
        failure = failure_of(first, imports) if first else "there is no command to paste"
        counts["cured"] += not failure
        self._tally.say(_outcome("first fix", first, failure))
        pastes = {
            paste.commands: (paste, imports)
            for imports, findings in reversed(reports.items())
            for paste in verified_fixes(findings)
        }
        for paste, imports in pastes.values():
            failure = failure_of(paste, imports)
            counts.update({"verified": 1, "verified and failed": bool(failure), "without proof": not paste.must_cure})
            self._tally.say(_outcome("verified fix", paste, failure))


def _names(findings: list[ReportedFinding], culprits: set[str]) -> bool:
    told = json.dumps([[found["summary"], found["evidence"]] for found in findings if found["severity"] == "error"])
    return any(culprit in told for culprit in culprits)


def _told(findings: list[ReportedFinding]) -> str:
    return json.dumps([f"{finding['severity']}[{finding['rule']}]: {finding['summary']}" for finding in findings])


def _outcome(what: str, paste: Paste | None, failure: str | None) -> str:
    commands = "; ".join(paste.commands) if paste else ""
    return f"    {what} FAILS: {commands}\n      {failure}" if failure else f"    {what} holds: {commands[:150]}"
