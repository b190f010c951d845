"""The options of `preinstall`."""

from __future__ import annotations

import click

from mkldoctor.cli import options
from mkldoctor.cli.output import reporting
from mkldoctor.cli.progress import progress_line
from mkldoctor.finding import Report

_PATH = click.Path(readable=False)


@click.command("preinstall")
@click.argument("requirements", nargs=-1, metavar="[WHEEL|REQUIREMENT]...")
@click.option("-r", "--requirement", "files", metavar="FILE", type=_PATH, multiple=True, help="A requirements file.")
@click.option("-c", "--constraint", "limits", metavar="FILE", type=_PATH, multiple=True, help="A constraints file.")
@click.option("--keep", metavar="DIR", type=_PATH, help="Leave the downloads here, for the install to use.")
@options.python
@options.root
@options.env
@reporting
def command(
    requirements: tuple[str, ...],
    files: tuple[str, ...],
    limits: tuple[str, ...],
    keep: str | None,
    python: str | None,
    root: str | None,
    env: dict[str, str],
) -> Report:
    """Would this work here if I installed it?

    pip or uv picks and downloads the wheels, with your index settings. Nothing is installed or built, and no package's
    code runs. With no argument, checks what is here so far and the flags that a source build would meet.
    """
    from mkldoctor.commands.preinstall import preinstall

    with progress_line() as progress:
        return preinstall(
            *requirements,
            requirement_files=files,
            constraint_files=limits,
            keep=keep,
            python=python,
            root=root,
            env=env,
            progress=progress,
        )
