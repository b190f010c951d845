"""Write docs/rules.md from the rules' docstrings."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

from mkldoctor.engine import TOPICS, rule_named, rule_names

PAGE = Path(__file__).parents[1] / "docs" / "rules.md"
_OPENING = """\
# Rules

`mkldoctor explain RULE` prints a rule's page, and `--ignore RULE` leaves its findings out. This file is generated from
the rules' docstrings by `python -m tools.rule_reference`.
"""


def reference() -> str:
    parts = [_OPENING]
    for topic in TOPICS:
        rules = list(filter(None, map(rule_named, rule_names(topic))))
        parts.append(f"## {(import_module(f'mkldoctor.rules.{topic}').__doc__ or '').rstrip('.')}\n")
        parts += [f"### {rule.name}\n\n{rule.page}\n" for rule in rules]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference())
