"""Where the threads of some processes sit."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from mkldoctor.report import Style
from mkldoctor.sections import ThreadGroup
from mkldoctor.text import counted

_MAX_PROCESSES = 8


def threads_lines(groups: Sequence[ThreadGroup], style: Style) -> list[str]:
    processes = [list(own) for _, own in groupby(groups, key=lambda group: group.pid)]
    shown = processes if style.verbose else processes[:_MAX_PROCESSES]
    lines = []
    for own in shown:
        lines.append(style.paint(f"process {own[0].pid} ({own[0].process})", bold=True))
        lines += style.table([_row(group) for group in own])
    if hidden := len(processes) - len(shown):
        lines.append(f"and {counted(hidden, 'more process', 'more processes')}; --format json lists all")
    return lines


def _row(group: ThreadGroup) -> tuple[str, str, str]:
    return counted(len(group.tids), "thread"), group.state, ", from ".join(group.stack)
