"""Arguments in, exit status out. Each command is a module with a `command`, imported only when it is used."""

from __future__ import annotations

from importlib import import_module

import click

from mkldoctor.version import __version__

COMMANDS = ("check", "explain", "preinstall", "link", "run", "bench")


class _LazyGroup(click.Group):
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
    """
