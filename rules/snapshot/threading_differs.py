"""The same package loads another OpenMP runtime, or another of MKL's layers, than in GOOD.

The threading layer decides whether MKL runs in parallel, and on whose threads; the interface layer, how wide its
integers are. `MKL_THREADING_LAYER`, `MKL_INTERFACE_LAYER` and conda's `_openmp_mutex` choose them, or else the
link line.

Make that choice as it is made in GOOD.
"""

from mkldoctor.atlas import mkl
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.rules.evidence import differences
from mkldoctor.rules.fixes import like_good
from mkldoctor.snapshot.facts import ChangedThreading
from mkldoctor.text import listed

rule = Rule(__name__)


@rule.on(ChangedThreading)
def other_layers(fact: ChangedThreading) -> Finding:
    theirs = [choice for choice in fact.in_bad if choice not in fact.in_good]
    ours = [choice for choice in fact.in_good if choice not in fact.in_bad]
    runs = "runs" if len(differences.user_names(fact.importers)) == 1 else "run"
    if not theirs:
        change = f"{runs} without {listed(ours)}, unlike in {fact.good.name}"
    else:
        change = f"{runs} on {listed(theirs)}; in {fact.good.name} " + (f"on {listed(ours)}" if ours else "not")
    summary = f"in {fact.bad.name}, {differences.users(fact.importers)} {change}"
    if (is_wide := any(map(mkl.is_ilp64, fact.in_bad))) != any(map(mkl.is_ilp64, fact.in_good)):
        summary += f". So MKL reads {64 if is_wide else 32}-bit integers, and miscomputes unless the code changed too"
    relink = fix(f"link {listed(ours)}, as in {fact.good.name}" if ours else f"link it without {listed(theirs)}")
    return rule.finding(
        fact,
        summary,
        evidence=differences.reasons(fact),
        fixes=[like_good.undo(fact, cause) for cause in fact.causes] or [relink],
    )
