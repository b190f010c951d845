from __future__ import annotations

import click

from mkldoctor.cli.output import reporting
from mkldoctor.finding import Report


@click.command("explain")
@click.argument("what")
@reporting
def command(what: str) -> Report:
    """What is this symbol, library or rule, and what do I do?"""
    from mkldoctor.doctor.explaining import explain

    return explain(what)
