"""The differences that explain no failure, and that are not known to change results or speed.

They are counted, and `--verbose` lists them. mkldoctor looks at native libraries: a package's own Python code may still
behave otherwise in another release.
"""

from collections import Counter

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding
from mkldoctor.snapshot.facts import OtherDifferences
from mkldoctor.text import counted, listed

rule = Rule(__name__)
_NOUNS = {
    "package": ("package", "packages"),
    "library": ("library", "libraries"),
    "variable": ("variable", "variables"),
    "machine": ("detail of the machine", "details of the machine"),
}


@rule.on(OtherDifferences)
def the_rest(fact: OtherDifferences) -> Finding:
    counts = Counter(difference.kind for difference in fact.differences)
    amounts = [counted(counts[kind], *nouns) for kind, nouns in _NOUNS.items() if counts[kind]]
    return rule.finding(
        fact,
        f"other differences in {fact.bad.name}, which --verbose lists: {listed(amounts, limit=len(amounts))}",
        evidence=[
            f"{difference.kind} {difference.name}: {difference.good or 'none'} -> {difference.bad or 'none'}"
            for difference in fact.differences
        ],
        severity="info",
    )
