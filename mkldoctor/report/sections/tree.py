from collections.abc import Iterator, Sequence

from mkldoctor.report.style import Style
from mkldoctor.sections import Node


def lines(trees: Sequence[Node], style: Style) -> list[str]:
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
