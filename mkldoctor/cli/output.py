"""The options that every command shares, and the way every command ends."""

from __future__ import annotations

import functools
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from mkldoctor.cli.configuration import read_policy
from mkldoctor.cli.options import rules_starting
from mkldoctor.cli.streams import print_report
from mkldoctor.errors import InputError
from mkldoctor.finding import Report, unanswered
from mkldoctor.report import FORMATS, Style, render
from mkldoctor.report.redaction import without_secrets

HEALTHY, ERROR, UNKNOWN = 0, 1, 3


def reporting(answer: Callable[..., Report]) -> Callable[..., None]:
    """Turn a function that returns a report into a command that prints it and exits with its status."""

    @click.option("--format", "format_", type=click.Choice(FORMATS), default="text", help="How to print the report.")
    @click.option("--strict/--no-strict", default=None, help="Also fail on a warning (1) or on anything unknown (3).")
    @click.option(
        "--ignore", metavar="RULE", multiple=True, shell_complete=rules_starting, help="Leave out this rule's findings."
    )
    @click.option("-v", "--verbose", is_flag=True, help="Show every fix, and notices in full.")
    @functools.wraps(answer)
    def command(format_: str, strict: bool | None, ignore: tuple[str, ...], verbose: bool, **arguments: Any) -> None:
        policy = read_policy(strict, ignore)
        try:
            report = answer(**arguments)
        except InputError as error:
            report = unanswered(error)
        if "answered" not in report.details:  # whoever asks about an error wants its cause, ignored or not
            report = report.without(policy.ignore)
        report = without_secrets(report, arguments.get("env") or arguments.get("compare"))
        print_report(render(report, format_, _style(verbose)))
        gc.freeze()  # or Python collects all the tables that were read, just to exit
        sys.exit(exit_status(report, policy.strict))

    return command


def exit_status(report: Report, strict: bool = False) -> int:
    if "answered" in report.details:
        return HEALTHY if report.details["answered"] else ERROR
    if report.count("error") or (strict and report.count("warning")):
        return ERROR
    return UNKNOWN if report.status == "unknown" or (strict and report.unknown) else HEALTHY


def _style(verbose: bool) -> Style:
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # Python writes UTF-8 even in the C locale, whose terminal may not read it.
    is_c_locale = sys.flags.utf8_mode and (os.environ.get("LC_ALL") or os.environ.get("LANG")) in ("C", "POSIX")
    return Style(colour, "utf" in (sys.stdout.encoding or "").lower() and not is_c_locale, verbose)
