"""The arguments of `diff`."""

from __future__ import annotations

import os

import click

from mkldoctor.cli import options
from mkldoctor.cli.output import reporting
from mkldoctor.finding import Report


@click.command("diff")
@click.argument("compared", nargs=-1, required=True, metavar="GOOD BAD [MORE]...", type=click.Path(readable=False))
@click.option("--python", metavar="PATH", help="The interpreter or environment inside each image.")
@options.env
@reporting
def command(compared: tuple[str, ...], python: str | None, env: dict[str, str]) -> Report:
    """Why does it work there and not here?

    Each argument is a snapshot, a stored JSON report of `check`, an environment, a project or an image. Of three or
    more, or a folder of snapshots, the largest group of identical ones is GOOD. --verbose lists every difference.
    """
    from mkldoctor.commands.diff import answer
    from mkldoctor.snapshot.sources import LiveOptions

    if len(compared) == 1 and os.path.isfile(compared[0]):
        raise click.UsageError("Give two or more things to compare, or a folder of snapshots.")
    return answer(compared, LiveOptions(python, env))
