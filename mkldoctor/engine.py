"""Find the rules in `rules/`, and have them judge facts."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

from mkldoctor.fact import Fact
from mkldoctor.finding import Confidence, Evidence, Finding, Fix, Likelihood, Severity, as_alternatives

F = TypeVar("F", bound=Fact)
Judge = Callable[[F], Finding | list[Finding] | None]

TOPICS = ("load", "build", "install", "runtime", "bench", "snapshot", "logs")
_RULES = "mkldoctor.rules"


class Rule:
    """`rule = Rule(__name__)` in `rules/load/damaged_library.py` makes the rule `damaged-library`."""

    def __init__(self, module: str) -> None:
        *_, self.topic, file = module.split(".")
        self.name = file.replace("_", "-")
        self.page = (sys.modules[module].__doc__ or "").strip()
        self.judges: list[tuple[type[Fact], Judge[Any]]] = []

    def on(self, kind: type[F]) -> Callable[[Judge[F]], Judge[F]]:
        """Have the function judge every fact of this kind."""
        if self.topic not in kind.topics():
            raise TypeError(f"{self.name} would never see a {kind.__name__}: move it to rules/{kind.topics()[0]}")

        def register(judge: Judge[F]) -> Judge[F]:
            self.judges.append((kind, judge))
            return judge

        return register

    def finding(
        self,
        fact: Fact,
        summary: str,
        *,
        evidence: Iterable[str | None] = (),
        fixes: Iterable[Fix | None] = (),
        cautions: Iterable[str] = (),
        likelihood: Likelihood = Likelihood.MEDIUM,
        severity: Severity | None = None,
        confidence: Confidence | None = None,
        subject: str | None = None,
        variant: str = "",
    ) -> Finding:
        """Empty evidence and fixes are left out, so that a rule can list the ones that may not apply.

        `variant` tells apart the causes of a rule that gives several for one fact.
        """
        lines = dict.fromkeys(filter(None, (*evidence, *fact.footnotes)))
        return Finding(
            rule=self.name,
            severity=severity or fact.severity,
            summary=summary,
            evidence=tuple(line if isinstance(line, Evidence) else Evidence(line) for line in lines),
            fixes=tuple(sorted(_distinct(fixes), key=lambda fix: fix.last_resort)),
            cautions=tuple(cautions),
            likelihood=likelihood,
            subject=":".join(filter(None, (fact.subject if subject is None else subject, variant))),
            confidence=confidence or fact.confidence,
            locations=fact.locations,
            names=fact.names_involved,
        )


def diagnose(fact: Fact) -> list[Finding]:
    """The causes of a fact, likeliest first. Where they are alternatives, they form a group."""
    findings: list[Finding] = []
    for judge in _judges(type(fact)):
        if found := judge(fact):
            findings += found if isinstance(found, list) else [found]
    causes = sorted(findings, key=lambda finding: -finding.likelihood)[: fact.max_causes]
    return causes if fact.max_causes is None else as_alternatives(causes)


def rules_judging(kind: type[Fact]) -> list[Rule]:
    """In their order of precedence. Only the rules of the fact's topics are imported, which keeps start-up short."""
    order = _precedence(kind)
    rules = [module.rule for topic in kind.topics() for module in rule_modules(topic)]
    judging = [rule for rule in rules if any(issubclass(kind, judged) for judged, _ in rule.judges)]
    return sorted(judging, key=lambda rule: order.index(rule.name) if rule.name in order else len(order))


def rule_modules(topic: str) -> list[ModuleType]:
    return [import_module(module) for module in _modules(topic).values()]


def rule_names(*topics: str) -> list[str]:
    return sorted(name for topic in topics or TOPICS for name in _modules(topic))


def rule_named(name: str) -> Rule | None:
    module = next((_modules(topic)[name] for topic in TOPICS if name in _modules(topic)), None)
    rule: Rule | None = import_module(module).rule if module else None
    return rule


_JUDGES: dict[type[Fact], list[Judge[Any]]] = {}


def _judges(kind: type[Fact]) -> list[Judge[Any]]:
    """Where the table of precedence lists a fact's rules, only those are imported. A test holds it to be complete."""
    if kind not in _JUDGES:
        rules = list(filter(None, map(rule_named, _precedence(kind)))) or rules_judging(kind)
        _JUDGES[kind] = [judge for rule in rules for judged, judge in rule.judges if issubclass(kind, judged)]
    return _JUDGES[kind]


def _precedence(kind: type[Fact]) -> tuple[str, ...]:
    order: tuple[str, ...] = import_module(f"{_RULES}.precedence").PRECEDENCE.get(kind.__name__, ())
    return order


def _distinct(fixes: Iterable[Fix | None]) -> Iterable[Fix]:
    by_effect: dict[object, Fix] = {}
    for fix in filter(None, fixes):
        by_effect.setdefault(fix.actions or fix, fix)
    return by_effect.values()


@cache
def _modules(topic: str) -> dict[str, str]:
    package = import_module(f"{_RULES}.{topic}")
    names = sorted(module.name for module in pkgutil.iter_modules(package.__path__))
    return {name.replace("_", "-"): f"{package.__name__}.{name}" for name in names}
