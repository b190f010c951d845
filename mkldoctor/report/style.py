"""How much a terminal can take, and how text is made safe for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from mkldoctor.text import printable

_ASCII = str.maketrans({"✓": "+", "✗": "x", "├": "|", "└": "`", "│": "|", "─": "-", "█": "#", "±": "+-", "×": "x"})  # noqa: RUF001


class Style(NamedTuple):
    colour: bool = False
    unicode: bool = True
    verbose: bool = False
    shortened: tuple[tuple[str, str], ...] = ()  # long folders, and what stands for each in prose

    def plain(self, text: str) -> str:
        """Prose, with control characters spelled out. Commands are never shortened, so they do not come here."""
        for folder, short in self.shortened:
            text = text.replace(f" {folder}/", f" {short}")
            text = short + text[len(folder) + 1 :] if text.startswith(f"{folder}/") else text
        text = printable(text)
        return text if self.unicode else text.translate(_ASCII).encode("ascii", "backslashreplace").decode()

    def paint(self, text: str, **look: Any) -> str:
        return click.style(self.plain(text), **look) if self.colour else self.plain(text)

    def table(self, rows: Sequence[Sequence[str]], right: Sequence[int] = (), indent: str = "  ") -> list[str]:
        """Aligned columns; those in `right` hold numbers."""
        cells = [[self.plain(cell) for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        padded = (
            (c.rjust(widths[at]) if at in right else c.ljust(widths[at]) for at, c in enumerate(row)) for row in cells
        )
        return [(indent + "  ".join(row)).rstrip() for row in padded]
