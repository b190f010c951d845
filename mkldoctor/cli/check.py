"""The options of `check`."""

from __future__ import annotations

import click

from mkldoctor.cli import options
from mkldoctor.cli.output import reporting
from mkldoctor.finding import Report


@click.command("check")
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option(
    "--import", "imports", metavar="A,B", multiple=True, help="Import these for real in a child, in this order."
)
@click.option(
    "--pid", type=click.IntRange(min=1), metavar="N", help="Look at a running process: its libraries and threads."
)
@click.option("--smoke", is_flag=True, help="Run a small network in each installed framework, in a child.")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=120,
    metavar="SECONDS",
    help="How long a child may take. Default: 120.",
)
@click.option(
    "--python",
    "pythons",
    metavar="PATH",
    multiple=True,
    type=click.Path(readable=False),
    help="An interpreter or environment to look at. Default: the active one, the project's, then the first on PATH.",
)
@options.root
@options.env
@reporting
def command(
    paths: tuple[str, ...],
    imports: tuple[str, ...],
    pid: int | None,
    smoke: bool,
    timeout: float,
    pythons: tuple[str, ...],
    root: str | None,
    env: dict[str, str],
) -> Report:
    """Will this load and build, and if not, why?

    With no PATH, checks the active environment or the project's, and the shell's variables. A PATH is a project, an
    environment, a program, a library, a folder, a wheel, a launcher script, a kernel.json, a PyInstaller app, a build
    tree or a Makefile; - reads the output of `make -Bnw`.
    Only --import and --smoke run the target's code. --verbose also draws the tree of what loads what.
    """
    from mkldoctor.commands.check import CheckRequest, answer

    if root and (imports or smoke or pid):
        raise click.UsageError("--root reads files only, so it cannot be combined with --import, --smoke or --pid.")
    modules = [module.strip() for listed in imports for module in listed.split(",") if module.strip()]
    tree = click.get_current_context().params["verbose"]
    return answer(CheckRequest(paths, [*filter(None, pythons)], modules, pid, smoke, root, env, timeout, tree))
