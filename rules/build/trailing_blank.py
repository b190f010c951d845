"""A blank at the end of a Makefile's value makes a comparison false, and another library is linked, or none.

make keeps the blank between a value and its comment. After `USE_BLAS = mkl # or openblas` the value is `mkl `, which
`ifeq ($(USE_BLAS),mkl)` does not take for `mkl`. Remove the blank, or compare `$(strip $(USE_BLAS))`.
"""

from __future__ import annotations

from mkldoctor.actions.builds import EditMakefile
from mkldoctor.build.facts import PaddedValue
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(PaddedValue)
def padded(fact: PaddedValue) -> Finding:
    settings = sorted(fact.build.settings, key=lambda setting: setting.lines or (0, 0), reverse=True)
    edits = [EditMakefile(setting.path, setting.lines, f"{setting.head} {setting.value}") for setting in settings]
    return rule.finding(
        fact,
        f"{fact.subject} ends in a blank, so make does not link {listed(fact.lost)}",
        evidence=[
            *(f"{setting} is '{setting.value} ', which ifeq tells from '{setting.value}'" for setting in settings),
            f"the code calls {listed(fact.needs[:3])}" if fact.needs else None,
            f"it links {listed(fact.linked)} instead" if fact.linked else None,
        ],
        fixes=[fix("end the line with its value", *edits)],
        severity="error" if fact.fails else "warning",
    )
