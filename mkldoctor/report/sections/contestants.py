from collections.abc import Sequence

from mkldoctor.report.durations import duration
from mkldoctor.report.style import Style
from mkldoctor.sections import Contestant
from mkldoctor.text import quote


def lines(contestants: Sequence[Contestant], style: Style) -> list[str]:
    if not contestants:
        return []
    rows = [
        (
            f"{one.name}{' (compared)' if one.variables else ''}",
            str(one.threads or "?"),
            duration(one.calling_seconds, style) if one.calling_seconds else "?",
            ("" if one.variables else f"{one.path} ") + ("(dropped out)" if one.outcome else ""),
        )
        for one in contestants
    ]
    compared = " ".join(f"{name}={quote(value)}" for name, value in contestants[-1].variables.items())
    return [
        style.paint("Contestants", bold=True),
        *style.table([("", "threads", "call from Python", ""), *rows], right=(1, 2)),
        style.paint("  Each time below is a median, and includes the call from Python.", dim=True),
        *([style.paint(f"  (compared) is with {compared}", dim=True)] if compared else []),
    ]
