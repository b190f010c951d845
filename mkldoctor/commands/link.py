"""`link`: why does this compiler or linker line fail, and what is the right one?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mkldoctor.build.link_attempt import LinkAttempt, attempt
from mkldoctor.build.probe import NOT_ASKED_FOR, Probed, run_probe
from mkldoctor.fact import Collected
from mkldoctor.finding import Finding, Report, merged
from mkldoctor.logs.messages.linker import UndefinedReferences
from mkldoctor.pipeline import Diagnose, judge
from mkldoctor.sections import Checked, Probe
from mkldoctor.target import Target
from mkldoctor.verify.linker import Relinked, try_with_linker, without_patches

SECONDS_FOR_A_COMPILER = 600.0


class Examined(NamedTuple):
    """A line that has been run, and probed if nothing else is wrong with it."""

    collected: Collected
    probe: Probe | None = None


def link(
    command: Sequence[str], *, probing: bool = True, on_output: Callable[[str], object] = lambda output: None
) -> Report:
    """Run the line, and then each corrected one, into a temporary folder. `on_output` gets what the first printed."""
    target = Target.open()
    first = attempt(target, command, SECONDS_FOR_A_COMPILER)
    on_output(first.output)

    def try_fixes(findings: list[Finding], diagnose: Diagnose) -> list[Finding]:
        results: dict[object, Relinked] = {}

        def recheck(changed: Target, argv: tuple[str, ...]) -> Relinked:
            if (key := (argv, frozenset(changed.variables.items()))) not in results:
                made = attempt(changed, argv, SECONDS_FOR_A_COMPILER)
                collected, probe = _examined(changed, made, probing)
                doubts = [doubt.words for doubt in made.doubts if not (probe and doubt.step in probe.passed)]
                results[key] = Relinked(without_patches(diagnose(collected)), next(iter(doubts), None), probe)
            return results[key]

        return try_with_linker(without_patches(findings), target, tuple(command), recheck)

    collected, probe = _examined(target, first, probing)
    probed = Report(details={"probe": probe}) if probe else Report()
    return merged([judge(collected, try_fixes), probed]).covering(Checked("link lines", 1))


def _examined(target: Target, made: LinkAttempt, probing: bool) -> Examined:
    collected = _collected(made)
    if not made.plan or judge(collected).count("error"):
        return Examined(collected)
    if isinstance(made.plan, Probe):
        return Examined(collected, made.plan)
    probe, cause = run_probe(made.plan, target) if probing else Probed(NOT_ASKED_FOR)
    if cause and probe.outcome == "wrong":  # that it was not built or started may be for want of the user's libraries
        collected = collected._replace(facts=[*collected.facts, cause])
    return Examined(collected, probe)


def _collected(made: LinkAttempt) -> Collected:
    if not made.failure:
        return Collected(made.facts, symptoms=made.loading)
    # The facts of the line speak for its undefined references, and `link-failed` for another project's errors.
    messages = [
        message for message in made.messages if message.is_math and not isinstance(message, UndefinedReferences)
    ]
    return Collected(made.facts, symptoms=[*messages, made.failure])
