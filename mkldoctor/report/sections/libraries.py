from collections.abc import Sequence

from mkldoctor.report.style import Style
from mkldoctor.sections import Component


def lines(components: Sequence[Component], style: Style) -> list[str]:
    rows = [
        (
            f"{one.name} {one.version or ''}",
            "" if one.kind == "framework" else one.kind,
            one.package or "no package",
            one.path,
        )
        for one in components
    ]
    return style.table(rows) or ["  no MKL, oneDNN, BLAS or OpenMP loads"]
