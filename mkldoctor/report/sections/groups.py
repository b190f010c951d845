"""What `diff` compared."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.report.style import Style
from mkldoctor.sections import ComparedGroup
from mkldoctor.text import counted, listed


def groups_lines(groups: Sequence[ComparedGroup], style: Style) -> list[str]:
    """No table, because one long list of hosts would push every other row's end out of sight."""
    is_pair = [len(group.members) for group in groups] == [1, 1]
    lines = []
    for group in groups:
        size = "" if is_pair else f" ({counted(len(group.members), 'snapshot')})"
        names = [] if is_pair else [difference.name for difference in group.differences]
        what = f" differs in {listed(names)}" if names else ""
        lines.append(f"{style.paint(f'{group.role.upper():4}', bold=True)}  {style.plain(group.name + size + what)}")
    return lines
