import textwrap
from collections.abc import Sequence

from mkldoctor.report.style import Style
from mkldoctor.sections import PlannedPackage


def lines(planned: Sequence[PlannedPackage], style: Style) -> list[str]:
    names = [f"{one.name}=={one.version}" + (f" (replacing {one.replaces})" if one.replaces else "") for one in planned]
    sentence = f"As if installed: {', '.join(names)}" if names else "Checked as it is, with nothing added."
    return [style.plain(line) for line in textwrap.wrap(sentence, 110, subsequent_indent="  ", break_on_hyphens=False)]
