"""The contestants of a benchmark, and their times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from mkldoctor.report import Style
from mkldoctor.sections import OWN_CODE, Contestant, Problem, Race, Timing
from mkldoctor.text import listed, quote

_LONGEST_BAR = 20
_TIMES = "\N{MULTIPLICATION SIGN}"


def races_lines(races: Sequence[Race], style: Style) -> list[str]:
    """One table for all, so that the columns line up."""
    table = iter(style.table([row for race in races for row in _rows(race, style)], right=(2, 3)))
    result = []
    for race in races:
        result += ["", style.paint(str(Problem(race.shape, race.batched)), bold=True)]
        result += [next(table) for _ in race.timings]
        if len(race.timings) > 1:
            result.append(style.paint(f"  {_verdict(race)}", fg="green" if race.winner else None))
    return result[1:]


def _rows(race: Race, style: Style) -> Iterator[tuple[str, ...]]:
    slowest = race.timings[-1].seconds
    for timing in race.timings:
        yield (
            timing.label,
            _back_end(timing),
            duration(timing.seconds, style),
            f"±{timing.spread:.0%}",
            "█" * max(1, round(_LONGEST_BAR * timing.seconds / slowest)),
            ", ".join(_remarks(timing)),
        )


def _back_end(timing: Timing) -> str:
    """A library that did the work itself is not named twice."""
    itself = (OWN_CODE, timing.contestant) if timing.call == "sgemm" else ()
    return "" if timing.back_end in itself else timing.back_end or "?"


def _remarks(timing: Timing) -> Iterator[str]:
    if timing.ratio is not None:
        yield f"{timing.ratio:.2f}{_TIMES} the time"
    if timing.disturbed:
        yield "waited for a CPU"
    elif timing.ratio_is_noise:
        yield "within the noise"


def _verdict(race: Race) -> str:
    first, second = race.timings[:2]
    if race.winner:
        return f"fastest: {race.winner}; the next takes {second.seconds / first.seconds:.1f}{_TIMES} as long"
    leaders = [timing for timing in race.timings if timing.leads]
    if any(timing.disturbed for timing in leaders):
        return "no winner: the machine was busy; run again when it is idle, or with fewer --threads"
    return f"no winner: {listed([timing.label for timing in leaders])} are within the noise"


def contestants_lines(contestants: Sequence[Contestant], style: Style) -> list[str]:
    if not contestants:
        return []
    rows = [
        (
            f"{contestant.name}{' (compared)' if contestant.variables else ''}",
            str(contestant.threads or "?"),
            duration(contestant.calling_seconds, style) if contestant.calling_seconds else "?",
            ("" if contestant.variables else f"{contestant.path} ") + ("(dropped out)" if contestant.outcome else ""),
        )
        for contestant in contestants
    ]
    compared = " ".join(f"{name}={quote(value)}" for name, value in contestants[-1].variables.items())
    return [
        style.paint("Contestants", bold=True),
        *style.table([("", "threads", "call from Python", ""), *rows], right=(1, 2)),
        style.paint("  Each time below is a median, and includes the call from Python.", dim=True),
        *([style.paint(f"  (compared) is with {compared}", dim=True)] if compared else []),
    ]


def duration(seconds: float, style: Style) -> str:
    """Three significant digits."""
    units = (("s", 1), ("ms", 1e-3), ("µs" if style.unicode else "us", 1e-6))
    unit, size = next((pair for pair in units if seconds >= pair[1]), units[-1])
    number = seconds / size
    decimals = max(0, 3 - len(str(int(number))))
    return f"{number:.{decimals}f} {unit}"
