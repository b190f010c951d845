"""What is there: the environment, what an install adds, the libraries, and what loads what."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from mkldoctor.report.style import Style
from mkldoctor.sections import Checked, Component, Node, PlannedPackage

if TYPE_CHECKING:
    from mkldoctor.target import Environment


def image_lines(checked: Sequence[Checked], style: Style) -> list[str]:
    return [style.plain(f"The image {entry.which} {entry.why}.") for entry in checked if entry.what == "images"]


def environment_lines(environment: Environment, checked: Sequence[Checked], style: Style) -> list[str]:
    python = f"Python {environment.version}" if environment.python else "no Python"
    why = "".join(f", which {entry.why}" for entry in checked if entry.which == environment.prefix)
    return [style.paint(f"{environment.prefix} ({environment.kind}, {python})", bold=True) + style.plain(why)]


def install_lines(planned: Sequence[PlannedPackage], style: Style) -> list[str]:
    names = [
        f"{package.name}=={package.version}" + (f" (replacing {package.replaces})" if package.replaces else "")
        for package in planned
    ]
    sentence = f"As if installed: {', '.join(names)}" if names else "Checked as it is, with nothing added."
    return [style.plain(line) for line in textwrap.wrap(sentence, 110, subsequent_indent="  ", break_on_hyphens=False)]


def libraries_lines(components: Sequence[Component], style: Style) -> list[str]:
    rows = [
        (
            f"{component.name} {component.version or ''}",
            "" if component.kind == "framework" else component.kind,
            component.package or "no package",
            component.path,
        )
        for component in components
    ]
    return style.table(rows) or ["  no MKL, oneDNN, BLAS or OpenMP loads"]


def tree_lines(trees: Sequence[Node], style: Style) -> list[str]:
    return [line for tree in trees for line in (style.paint(tree.name, bold=True), *_branches(tree, "", style))]


def _branches(node: Node, indent: str, style: Style) -> Iterator[str]:
    for number, child in enumerate(node.loads, 1):
        is_last = number == len(node.loads)
        where = (
            style.paint(f"{child.path} [{child.found_through}]", dim=True)
            if child.path
            else style.paint("not found", fg="red")
        )
        yield f"{style.plain(indent + ('└─ ' if is_last else '├─ ') + child.name)}  {where}"
        yield from _branches(child, indent + ("   " if is_last else "│  "), style)
