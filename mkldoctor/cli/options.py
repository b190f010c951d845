"""The options that say which machine and environment to look at."""

from __future__ import annotations

import click


def assignments(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if wrong := next((value for value in values if not value.partition("=")[0] or "=" not in value), None):
        raise click.BadParameter(f"{wrong!r} is not NAME=VALUE")
    return {name: value for name, _, value in (pair.partition("=") for pair in values)}


def rules_starting(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    from mkldoctor.engine import rule_names

    return [name for name in rule_names() if name.startswith(typed)]


python = click.option(
    "--python",
    metavar="PATH",
    type=click.Path(readable=False),
    help="The interpreter or environment to look at. Default: VIRTUAL_ENV, CONDA_PREFIX, then the first on PATH.",
)
root = click.option(
    "--root",
    metavar="IMAGE",
    type=click.Path(readable=False, allow_dash=True),
    help="Look inside an image, and at nothing outside it: a root folder, a `docker save` archive, an OCI layout, "
    "or - for standard input.",
)
env = click.option(
    "--env",
    metavar="NAME=VALUE",
    multiple=True,
    callback=assignments,
    help="A variable to assume, such as an image's ENV.",
)
