"""Times of very different sizes, in one column."""

from mkldoctor.report.style import Style


def duration(seconds: float, style: Style) -> str:
    """Three significant digits."""
    units = (("s", 1), ("ms", 1e-3), ("µs" if style.unicode else "us", 1e-6))
    unit, size = next((pair for pair in units if seconds >= pair[1]), units[-1])
    number = seconds / size
    return f"{number:.{0 if number >= 100 else 1 if number >= 10 else 2}f} {unit}"
