"""The options that every command shares, and the way every command ends."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from mkldoctor.errors import InputError
from mkldoctor.finding import Report, Unknown
from mkldoctor.report import FORMATS, Style, render

HEALTHY, ERROR, UNKNOWN, INTERRUPTED = 0, 1, 3, 130


def reporting(answer: Callable[..., Report]) -> Callable[..., None]:
    """Turn a function that returns a report into a command that prints it and exits with its status."""

    @click.option("--format", "format_", type=click.Choice(FORMATS), default="text", help="How to print the report.")
    @functools.wraps(answer)
    def command(format_: str, **arguments: Any) -> None:
        try:
            report = answer(**arguments)
        except InputError as error:
            report = Report(unknown=(Unknown(error.subject, error.reason, named=True),))
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)
        _print(render(report, format_, _style(verbose=arguments.get("verbose", False))))
        sys.exit(exit_status(report))

    return command


def exit_status(report: Report) -> int:
    if "answered" in report.details:
        return HEALTHY if report.details["answered"] else ERROR
    return {"error": ERROR, "unknown": UNKNOWN}.get(report.status, HEALTHY)


def _style(verbose: bool) -> Style:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return Style(colour, "utf" in (sys.stdout.encoding or "").lower(), verbose)


def _print(text: str) -> None:
    try:
        sys.stdout.buffer.write(os.fsencode(text + "\n") if text.isascii() else (text + "\n").encode())
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has seen enough; keep Python from complaining at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
