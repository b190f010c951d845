"""The options of `preinstall`."""

from __future__ import annotations

import click

from mkldoctor.cli import options
from mkldoctor.cli.output import reporting
from mkldoctor.cli.progress import progress_line
from mkldoctor.finding import Report

_PATH = click.Path(readable=False)


@click.command("preinstall")
@click.argument("requirements", nargs=-1, metavar="[WHEEL|REQUIREMENT]... | PROJECT...")
@click.option("-r", "--requirement", "files", metavar="FILE", type=_PATH, multiple=True, help="A requirements file.")
@click.option("-c", "--constraint", "limits", metavar="FILE", type=_PATH, multiple=True, help="A constraints file.")
@click.option("--conda", is_flag=True, help="The arguments are conda's specs, for the active conda environment.")
@click.option("--channel", "channels", metavar="CHANNEL", multiple=True, help="With --conda: as conda's -c.")
@click.option("--keep", metavar="DIR", type=_PATH, help="Leave the downloads here, for the install to use.")
@options.python
@options.root
@options.env
@reporting
def command(
    requirements: tuple[str, ...],
    files: tuple[str, ...],
    limits: tuple[str, ...],
    conda: bool,
    channels: tuple[str, ...],
    keep: str | None,
    python: str | None,
    root: str | None,
    env: dict[str, str],
) -> Report:
    """Would this work here if I installed it?

    PROJECT is a folder, pyproject.toml, uv.lock, pylock.toml, poetry.lock, environment.yml, pixi.toml, pixi.lock or an
    explicit list of conda's. Your own pip, uv, conda or pixi picks and downloads the packages. Nothing is installed or
    built, and no package's code runs. With no argument, checks what is here so far and the flags that a source build
    would meet.
    """
    if conda and (files or limits or root or not requirements):
        raise click.UsageError("--conda takes one or more specs, and no -r, -c or --root; a channel is --channel.")
    if channels and not conda:
        raise click.UsageError("--channel goes with --conda.")

    from mkldoctor.commands.preinstall import preinstall

    with progress_line() as progress:
        return preinstall(
            *requirements,
            requirement_files=files,
            constraint_files=limits,
            conda=conda,
            channels=channels,
            keep=keep,
            python=python,
            root=root,
            env=env,
            progress=progress,
        )
