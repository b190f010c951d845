"""`explain`: work out what the argument is, and put the right question."""

from __future__ import annotations

from mkldoctor.doctor.names import explain_name, suggestions
from mkldoctor.finding import Report


def explain(what: str) -> Report:
    """What is this symbol, library or rule? `details["answered"]` is False if it is not recognised."""
    name = what.strip()
    return explain_name(name) or Report(details={"answered": False, "suggestions": suggestions(name)})
