"""The arguments of `explain`."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING

import click

from mkldoctor.cli.options import rules_starting
from mkldoctor.cli.output import reporting
from mkldoctor.finding import Report

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class _TakesAnyText(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # `-- Could NOT find MKL` and `-lmkl_rt` are no options, and a space in front tells click so.
        return super().parse_args(ctx, [f" {word}" if re.match(r"-l\w|-\S*\s", word) else word for word in args])


def _rules_or_files(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    rules = rules_starting(context, parameter, typed) if typed else []
    return [CompletionItem(name) for name in rules] or [CompletionItem(typed, type="file")]


@click.command("explain", cls=_TakesAnyText)
@click.argument("words", nargs=-1, metavar="SYMBOL|LIBRARY|RULE|TEXT|FILE|-", shell_complete=_rules_or_files)
@reporting
def command(words: tuple[str, ...]) -> Report:
    """What is this symbol, or this error, and what do I do?

    Takes one line, a traceback or a whole log, which may come from another machine. Exit status 1 means that nothing
    was recognised.

    \b
      mkldoctor explain cblas_gemm_s8u8s32
      mkldoctor explain 'undefined symbol: iJIT_NotifyEvent'
      mkldoctor explain build.log.gz
      python -c 'import torch' 2>&1 | mkldoctor explain -
    """
    from mkldoctor.commands.explain import explain, explain_stream

    if words and words != ("-",):
        return explain(" ".join(words))
    if sys.stdin is None or (sys.stdin.isatty() and not words):
        raise click.UsageError("give a name, an error or a file, or - to read standard input")
    if sys.stdin.isatty():
        click.echo("Paste the error, then press Ctrl-D on an empty line.", err=True)
    return explain_stream(sys.stdin.buffer, "standard input")
