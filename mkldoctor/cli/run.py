"""The options of `run`."""

from __future__ import annotations

import sys
from functools import partial

import click

from mkldoctor.cleanup import KILLED_BY
from mkldoctor.cli.output import reporting
from mkldoctor.errors import InputError
from mkldoctor.finding import Report
from mkldoctor.runtime.expectation import Expectation


def _expectations(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[Expectation]:
    try:
        return [Expectation.parse(value) for value in values]
    except InputError as error:
        raise click.BadParameter(f"{error.subject} is {error.reason}") from None


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("argv", nargs=-1, required=True, metavar="-- CMD...", type=click.UNPROCESSED)
@click.option(
    "--expect",
    metavar="WHAT",
    multiple=True,
    callback=_expectations,
    help="Fail unless this ran: onednn or mkl, or a kernel such as onednn:convolution or mkl:sgemm. Repeatable.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    metavar="SECONDS",
    help="After this long, say where the job is stuck, end it, and fail.",
)
@click.option("--no-kernels", is_flag=True, help="Watch without counting kernels. No verbose variable is set.")
@reporting
def command(argv: tuple[str, ...], expect: list[Expectation], timeout: float | None, no_kernels: bool) -> Report:
    """Was oneDNN or MKL really used, and how well? Why did it crash, hang or crawl?

    Runs CMD with verbose mode on, passes its input, output and signals through, and sums up the calls that it and its
    child processes made. If there were none, says why. Locates a crash, and counts threads against the CPUs.
    """
    from mkldoctor.commands.run import run
    from mkldoctor.runtime.supervisor import STDERR, STDOUT

    context = click.get_current_context()
    if expect and no_kernels:
        raise click.UsageError("--expect needs the kernels that --no-kernels leaves uncounted")
    output = STDOUT if context.params["format_"] == "text" else STDERR
    report, stopped_by = run(argv, expect, output, timeout=timeout, count_kernels=not no_kernels)
    if stopped_by:  # the table is still worth printing, but a script must learn that it was stopped
        context.call_on_close(partial(sys.exit, KILLED_BY + stopped_by))
    return report
