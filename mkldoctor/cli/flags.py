"""The arguments of `flags`, and what goes to standard output."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from mkldoctor.cli.output import exit_status
from mkldoctor.cli.streams import print_report
from mkldoctor.errors import InputError
from mkldoctor.finding import unanswered
from mkldoctor.report import Style, render
from mkldoctor.report.flag_forms import FORMS
from mkldoctor.report.redaction import without_secrets

if TYPE_CHECKING:
    from mkldoctor.build.mkl_flags import Threads

_PARTS = ("scalapack", "fftw", "lapack95")


def _parts(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
    parts = frozenset(part.strip() for value in values for part in value.split(","))
    if unknown := sorted(parts.difference(_PARTS)):
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(_PARTS)}")
    return parts


@click.command("flags")
@click.option("--compiler", metavar="CC", help="A C, C++ or Fortran compiler, or an MPI wrapper. Default: $CC, or gcc.")
@click.option(
    "--int", "bits", type=click.Choice(("32", "64")), default="32", help="The width of integers. Default: 32."
)
@click.option("--threads", type=click.Choice(("none", "openmp", "tbb")), default="openmp", help="Default: openmp.")
@click.option("--static", is_flag=True, help="Link MKL's archives.")
@click.option("--with", "parts", metavar="PART,...", multiple=True, callback=_parts, help=f"Of {', '.join(_PARTS)}.")
@click.option("--for", "tool", type=click.Choice(list(FORMS)), help="Print only the flags, in this tool's own form.")
@click.option("--no-probe", is_flag=True, help="Do not build and run a test program with the flags.")
@click.option("--format", "format_", type=click.Choice(("text", "json")), default="text", help="How to print it.")
def command(
    compiler: str | None,
    bits: str,
    threads: Threads,
    static: bool,
    parts: frozenset[str],
    tool: str | None,
    no_probe: bool,
    format_: str,
) -> None:
    """What do I write to build against the MKL that is here?

    \b
      gcc app.c $(mkldoctor flags --for shell)
      mkldoctor flags --compiler mpif90 --with scalapack --for make
    """
    from mkldoctor.build.mkl_flags import FlagsRequest
    from mkldoctor.commands.flags import flags

    try:
        report = flags(compiler, FlagsRequest(bits == "64", threads, static, parts), probing=not no_probe)
    except InputError as error:
        report = unanswered(error)
    found, report = report.details.get("flags"), without_secrets(report, None)
    if format_ == "json" or not tool:
        print_report(render(report, format_, Style()))
    else:  # standard output goes into a command line or a file
        if found:  # so that they are not shown twice
            report = replace(report, details=report.details | {"flags": found._replace(compile=(), link=())})
        click.echo(render(report, "text", Style()), err=True)
        if found:
            print_report(FORMS[tool](found))
    sys.exit(exit_status(report))
