"""The arguments of `link`, and how the compiler's output is shown."""

from __future__ import annotations

import click

from mkldoctor.cli.output import reporting
from mkldoctor.finding import Report
from mkldoctor.text import counted, printable

_MAX_LINES = 12


@click.command("link", context_settings={"allow_interspersed_args": False})
@click.option("--no-probe", is_flag=True, help="Do not build and run a test program on the line's libraries.")
@click.argument("argv", nargs=-1, required=True, metavar="-- COMMAND...", type=click.UNPROCESSED)
@reporting
def command(argv: tuple[str, ...], no_probe: bool) -> Report:
    """Why does this link fail, and what is the right line?

    Runs a compiler or linker line, and then the corrected one. Their output files go to a temporary folder, so nothing
    of yours is made, replaced or run. A small program of mkldoctor's own then computes with the line's libraries.
    """
    from mkldoctor.commands.link import link

    return link(argv, probing=not no_probe, on_output=_show)


def _show(output: str) -> None:
    """One missing layer of MKL makes a linker print thousands of lines."""
    lines = output.splitlines()
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES // 2 :] = [f"... and {counted(len(lines) - _MAX_LINES // 2, 'more line')}"]
    if lines:
        click.echo("\n".join(map(printable, lines)) + "\n", err=True)
