"""Why does this compiler or linker line fail, and what is the right one?"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from mkldoctor.build.check import judged
from mkldoctor.build.link_attempt import LinkAttempt, attempt
from mkldoctor.engine import diagnose
from mkldoctor.finding import Finding, Report, merged
from mkldoctor.logs.message import UndefinedReferences
from mkldoctor.target import Target
from mkldoctor.verify.relink import relinked

SECONDS_FOR_A_COMPILER = 600.0


def link(command: Sequence[str], *, on_output: Callable[[str], object] = lambda output: None) -> Report:
    """Run the line, and then each corrected one, into a temporary folder. `on_output` gets what the first printed."""
    target = Target.open()
    first = attempt(target, command, SECONDS_FOR_A_COMPILER)
    on_output(first.output)
    tried: dict[object, list[Finding]] = {}

    def judge(changed: Target, words: tuple[str, ...]) -> list[Finding]:
        if (key := (words, frozenset(changed.variables.items()))) not in tried:
            tried[key] = _findings(attempt(changed, words, SECONDS_FOR_A_COMPILER))
        return tried[key]

    return merged([Report(tuple(relinked(_findings(first), target, judge)))])


def _findings(made: LinkAttempt) -> list[Finding]:
    findings = judged(made.facts)
    if not made.failure or any(finding.severity == "error" for finding in findings):
        return findings
    # The line itself is ruled out, so only the rules that go by a message's words can still know more.
    causes = diagnose([one for one in made.messages if not isinstance(one, UndefinedReferences)], "load", "build")
    return [*(causes[:1] or judged([made.failure])), *findings]
