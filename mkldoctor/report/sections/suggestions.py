from collections.abc import Sequence

from mkldoctor.report.style import Style
from mkldoctor.text import listed


def lines(suggestions: Sequence[str], style: Style) -> list[str]:
    return [style.plain(f"Did you mean {listed(suggestions, conjunction='or')}?")] if suggestions else []
