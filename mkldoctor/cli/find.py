"""The arguments of `find`."""

from __future__ import annotations

import sys

import click

from mkldoctor.cli.output import HEALTHY, UNKNOWN
from mkldoctor.cli.streams import print_report
from mkldoctor.errors import InputError
from mkldoctor.finding import Report, unanswered
from mkldoctor.report import Style, render
from mkldoctor.report.redaction import without_secrets
from mkldoctor.text import printable


@click.command("find")
@click.argument("name")
@click.option("--format", "format_", type=click.Choice(("text", "json")), default="text", help="How to print it.")
@click.option("--under", metavar="FOLDER", multiple=True, help="Look here first.")
@click.option("--having", metavar="SYMBOL", help="Only a copy that defines this symbol or symbol version.")
def command(name: str, format_: str, under: tuple[str, ...], having: str | None) -> None:
    """Print the path of a shared library, on or off the search path.

    NAME may be a shell pattern. Exit status 3 means that there is none.

    \b
      mkldoctor find libmkl_rt.so.2
      mkldoctor find 'libdnnl.so*' --having dnnl_engine_create
    """
    from mkldoctor.commands.find import find

    try:
        report = Report(details={"path": find(name, under, having)})
    except InputError as error:
        report = unanswered(error)
    report = without_secrets(report)
    path = report.details.get("path")
    if format_ == "json":
        print_report(render(report, "json", Style()))
    elif path:  # bare, since standard output goes into a shell's variable
        print_report(printable(path))
    else:  # where nobody would see this
        click.echo(render(report, "text", Style()), err=True)
    sys.exit(HEALTHY if path else UNKNOWN)
