import textwrap

from mkldoctor.report.style import Style
from mkldoctor.sections import Record


def lines(record: Record, style: Style) -> list[str]:
    parts = {
        "Found in": record.found_in,
        "Not in": record.not_in,
        "Later": record.successors,
        "On this machine": record.on_this_machine or ("nothing in the usual folders has it",),
        "Why it fails": record.why,
        "What to do": record.what_to_do,
    }
    result = [
        style.paint(record.name, bold=True),
        *(f"  {style.plain(line)}" for line in textwrap.wrap(record.description, 110)),
    ]
    for title, entries in parts.items():
        if entries:
            result += ["", style.paint(title, bold=True), *(f"  {style.plain(entry)}" for entry in entries)]
    return [
        *result,
        "",
        style.paint("Only sampled releases are named; a boundary lies somewhere between two of them.", dim=True),
    ]
