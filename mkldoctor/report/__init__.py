"""Word a report. Each format is a module with `render(report, style) -> str`."""

from __future__ import annotations

from importlib import import_module

from mkldoctor.finding import Report
from mkldoctor.report.style import Style

FORMATS = ("text", "json", "dockerfile", "markdown", "sarif")

__all__ = ["FORMATS", "Style", "render"]


def render(report: Report, format_: str, style: Style) -> str:
    rendered: str = import_module(f"{__name__}.{format_}").render(report, style)
    return rendered
