"""Arguments in, exit status out. Each command is a module with a `command`, imported only when it is used."""

from __future__ import annotations

import errno
import gc
import signal
import sys
from importlib import import_module
from typing import Any

import click

from mkldoctor.cleanup import KILLED_BY, signals_handled
from mkldoctor.cli.streams import give_up_on_output, prepare_streams
from mkldoctor.formats.credentials import redacted
from mkldoctor.version import __version__

COMMANDS = ("check", "explain", "preinstall", "flags", "link", "run", "snapshot", "diff", "bench", "find")
_CANNOT_WRITE = (errno.ENOSPC, errno.EFBIG, errno.EIO, errno.EBADF)


class _LazyGroup(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        gc.set_threshold(200_000)  # importing and checking make many small objects, and almost no garbage
        prepare_streams()
        with signals_handled():
            try:
                return super().main(*arguments, **options)
            except OSError as error:  # click could not print its help or the version
                if error.errno not in _CANNOT_WRITE:
                    raise
                give_up_on_output(error)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(KILLED_BY + signal.SIGINT)
        except click.UsageError as error:  # it may repeat an argument
            raise click.UsageError(redacted(error.format_message()), error.ctx) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command: click.Command | None = (
            import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None
        )
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="mkldoctor")
def main() -> None:
    """Find out why Intel MKL, oneDNN or OpenMP breaks a build, an import or a benchmark on Linux.

    \b
    Exit status: 0 no error, 1 at least one error, 2 wrong usage,
    3 something that you named is missing, unreadable or unsupported.
    `explain` gives 0 if it has an answer, and 1 if not.
    """
