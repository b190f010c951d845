"""Find the rules, and let them judge facts."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from mkldoctor.finding import Finding, Fix, Severity

if TYPE_CHECKING:
    from mkldoctor.fact import Fact

F = TypeVar("F", bound="Fact")
FOLDERS = ("load", "build", "install", "runtime", "bench", "logs")

_judges: list[tuple[type, Rule, Callable[[Any], Finding | None]]] = []


class Rule:
    """`rule = Rule(__name__)` in `rules/load/damaged_library.py` makes the rule `damaged-library`."""

    def __init__(self, module: str) -> None:
        self.name = module.rpartition(".")[2].replace("_", "-")
        self.page = (sys.modules[module].__doc__ or "").strip()

    def on(self, kind: type[F]) -> Callable[[Callable[[F], Finding | None]], Callable[[F], Finding | None]]:
        """Have the function judge every fact of this kind."""

        def register(judge: Callable[[F], Finding | None]) -> Callable[[F], Finding | None]:
            _judges.append((kind, self, judge))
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
        likelihood: int = 50,
        severity: Severity | None = None,
        subject: str | None = None,
    ) -> Finding:
        """Empty evidence and fixes are left out, so that a rule can list the ones that may not apply."""
        return Finding(
            rule=self.name,
            severity=severity or fact.severity,
            summary=summary,
            evidence=tuple(dict.fromkeys(filter(None, (*evidence, *fact.footnotes)))),
            fixes=tuple(sorted(_distinct(fixes), key=lambda fix: fix.last_resort)),
            cautions=tuple(cautions),
            likelihood=likelihood,
            subject=subject or fact.subject,
        )


def diagnose(facts: Iterable[Fact], *folders: str) -> list[Finding]:
    """The likeliest causes of each fact. Only the rules of `folders` are imported, which keeps start-up short."""
    findings: list[Finding] = []
    for fact in facts:
        for folder in folders:
            _import_all(folder)
        judges = sorted((entry for entry in _judges if isinstance(fact, entry[0])), key=lambda entry: entry[1].name)
        causes = filter(None, (judge(fact) for _, _, judge in judges))
        findings += sorted(causes, key=lambda finding: -finding.likelihood)[: fact.max_causes]
    return findings


def rule_names(*folders: str) -> list[str]:
    return sorted(name for folder in folders or FOLDERS for name in _modules(folder))


def rule_named(name: str) -> Rule | None:
    module = next((_modules(folder)[name] for folder in FOLDERS if name in _modules(folder)), None)
    rule: Rule | None = import_module(module).rule if module else None
    return rule


def _distinct(fixes: Iterable[Fix | None]) -> Iterable[Fix]:
    by_effect: dict[object, Fix] = {}
    for fix in filter(None, fixes):
        by_effect.setdefault(tuple(fix.commands) or fix.summary, fix)
    return by_effect.values()


@cache
def _modules(folder: str) -> dict[str, str]:
    package = import_module(f"mkldoctor.rules.{folder}")
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return {name.replace("_", "-"): f"{package.__name__}.{name}" for name in names}


@cache
def _import_all(folder: str) -> None:
    for module in _modules(folder).values():
        import_module(module)
