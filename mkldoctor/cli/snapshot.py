"""The options of `snapshot`."""

from __future__ import annotations

import gc
import sys
from dataclasses import replace

import click

from mkldoctor.cli import options
from mkldoctor.cli.output import HEALTHY, UNKNOWN
from mkldoctor.cli.streams import print_report
from mkldoctor.errors import InputError
from mkldoctor.finding import Report, unanswered
from mkldoctor.report import Style, render
from mkldoctor.report.redaction import without_secrets
from mkldoctor.report.wording import failure_counts
from mkldoctor.sections import Details


@click.command("snapshot")
@click.argument("programs", nargs=-1, metavar="[PROGRAM]...", type=click.Path(readable=False))
@click.option("--format", "format_", type=click.Choice(("text", "json")), default="text", help="How to tell of FILE.")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Where to write it; %h is the host's name. Default: standard output.",
)
@options.python
@options.root
@options.env
def command(
    programs: tuple[str, ...],
    format_: str,
    output: str | None,
    python: str | None,
    root: str | None,
    env: dict[str, str],
) -> None:
    """Record this machine, its environment and what each PROGRAM loads, for `diff` or a bug report.

    It runs none of the environment's code, and holds no secret. Once it is written, the exit status is 0.

    \b
      mkldoctor snapshot -o good.json
      srun mkldoctor snapshot -o 'snapshots/%h.json' ./solver
    """
    from mkldoctor.commands.snapshot import save, shareable
    from mkldoctor.snapshot.sources import inspect
    from mkldoctor.snapshot.writing import snapshot_text

    try:
        inspection = inspect(python=python, root=root, env=env, programs=programs)
        document = shareable(inspection)
        if output is None:
            print_report(snapshot_text(document))
        else:
            details = inspection.report.details | Details(path=save(document, output))
            print_report(_receipt(without_secrets(replace(inspection.report, details=details), env), format_))
    except InputError as error:
        failure = render(without_secrets(unanswered(error), env), format_, Style())
        if output is None and format_ == "text":  # standard output goes into a file, where nobody would see it
            click.echo(failure, err=True)
        else:
            print_report(failure)
        sys.exit(UNKNOWN)
    gc.freeze()  # or Python collects all the tables that were read, just to exit
    sys.exit(HEALTHY)


def _receipt(report: Report, format_: str) -> str:
    if format_ == "json":
        return render(report, "json", Style())
    counts = failure_counts(report)
    return Style().plain(f"Wrote {report.details['path']}" + (f", which records {counts}." if counts else "."))
