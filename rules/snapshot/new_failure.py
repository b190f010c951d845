"""`check` finds something in BAD that it does not find in GOOD.

The finding names the difference that takes part in the failure: an entry of the library path, a variable, a file that
is gone or replaced, a package's release, the CPU or glibc. BAD's own finding is quoted under it.

Make BAD like GOOD in that one respect. `mkldoctor check`, run on BAD, has other ways out.
"""

from collections.abc import Iterator

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import NewFindings

rule = Rule(__name__)
_MAX_QUOTED = 3  # findings
_MAX_QUOTED_LINES = 4  # of each


@rule.on(NewFindings)
def only_in_bad(fact: NewFindings) -> Finding:
    undoing = [like_good.undo(fact, cause) for cause in fact.causes]
    own = [option.proven_by(None) for option in fact.bad.own_fixes.get(fact.findings[0].key, ())]
    elsewhere = None if fact.bad.setup.is_seen else fix(f"run `mkldoctor check` where {fact.bad.name} was taken")
    return rule.finding(
        fact,
        _summary(fact),
        evidence=[
            *(differences.both_copies(fact, fact.causes[0]) if fact.causes else ()),
            *_quoted(fact),
            *(f"it may also matter that {differences.statement(cause)}" for cause in fact.causes[1:]),
        ],
        fixes=[*undoing, *own, elsewhere] if fact.is_traced else [*own, *undoing, elsewhere],
    )


def _summary(fact: NewFindings) -> str:
    good, bad = fact.good.name, fact.bad.name
    start = f"{bad} fails and {good} does not" if fact.severity == "error" else f"{bad} has a fault that {good} lacks"
    if not fact.causes:
        return f"{start}, and no recorded difference explains it"
    return f"{start}{': ' if fact.is_traced else ', perhaps because '}{differences.statement(fact.causes[0])}"


def _quoted(fact: NewFindings) -> Iterator[str]:
    for finding in fact.findings[:_MAX_QUOTED]:
        yield f"{fact.bad.name} reports {finding.severity}[{finding.rule}]: {finding.text[0]}"
        if not (fact.causes and fact.is_traced):
            yield from (f"  {line}" for line in finding.text[1:_MAX_QUOTED_LINES])
    if len(fact.findings) > _MAX_QUOTED:
        yield f"and {len(fact.findings) - _MAX_QUOTED} more with the same cause"
