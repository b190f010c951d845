"""Where the threads of some processes sit."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from mkldoctor.report import Style
from mkldoctor.sections import ThreadGroup
from mkldoctor.text import counted

_MAX_PROCESSES, _MAX_FRAMES = 8, 3


def threads_lines(groups: Sequence[ThreadGroup], style: Style) -> list[str]:
    processes = [list(own) for _, own in groupby(groups, key=lambda group: group.pid)]
    shown = processes if style.verbose else processes[:_MAX_PROCESSES]
    lines = []
    for own in shown:
        lines.append(style.paint(f"process {own[0].pid} ({own[0].process})", bold=True))
        lines += style.table([_row(group, style) for group in own])
    if hidden := len(processes) - len(shown):
        lines.append(f"and {counted(hidden, 'more process', 'more processes')}; --format json lists all")
    return lines


def _row(group: ThreadGroup, style: Style) -> tuple[str, str, str]:
    is_whole = style.verbose or len(group.stack) <= _MAX_FRAMES
    stack = group.stack if is_whole else (*group.stack[: _MAX_FRAMES - 1], group.stack[-1])
    return counted(len(group.tids), "thread"), group.state, ", from ".join(stack)
