"""Keep the first fixes of several findings from undoing each other."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.builds import Reconfigure
from mkldoctor.finding import Finding

_Values = dict[tuple[str, str], str]


def cumulative(findings: Iterable[Finding]) -> list[Finding]:
    """Where two add libraries to one option of a build tree, the later keeps what the earlier added."""
    values: _Values = {}
    result = []
    for finding in findings:
        first = [
            fix._replace(actions=tuple(_on_top(action, values) for action in fix.actions)) for fix in finding.fixes[:1]
        ]
        result.append(replace(finding, fixes=(*first, *finding.fixes[1:])))
    return result


def _on_top(action: Action, values: _Values) -> Action:
    if not isinstance(action, Reconfigure):
        return action
    for name, value in action.options:
        earlier = values.get((action.folder, name), "") if name.endswith(("_LIBRARIES", "_link_args")) else ""
        values[action.folder, name] = f"{earlier} {value}".strip()
    return replace(action, options=tuple((name, values[action.folder, name]) for name, _ in action.options))
