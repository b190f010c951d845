"""How to get, configure and judge one project. Each TOML file in `recipes` has these fields.

Its shell code sees $SOURCE, $JUDGES (our test programs), and the prefixes $CONDA_MKL, $PIP_MKL, $OPENBLAS and $TOOLS.
It runs in the build folder.
"""

from __future__ import annotations

from pathlib import Path
from typing import Literal, NamedTuple

import click

from mkldoctor.formats.toml import parse_toml


class ProjectCase(NamedTuple):
    name: str
    shell: Literal["module", "conda", "pip"]  # MKLROOT alone, or an active environment
    options: str = ""  # these end the recipe's `configure`
    culprit: str | None = None  # a pattern that the right finding matches; a sound case has none


class Recipe(NamedTuple):
    name: str
    home: Path  # the folder of its file
    source: str  # `pypi NAME==VERSION`, `debian RELEASE NAME=VERSION`, or `folder PATH`
    configure: str
    judge: str
    cases: list[ProjectCase]
    prepare: str = ""  # run once, in the source


def recipes_in(folder: Path) -> list[Recipe]:
    return [_read(path) for path in sorted(folder.glob("*.toml"))]


def _read(path: Path) -> Recipe:
    try:
        fields = parse_toml(path.read_text())
        cases = [ProjectCase(name, **case) for name, case in fields.pop("cases").items()]
        return Recipe(path.stem, path.parent.resolve(), cases=cases, **fields)
    except (ValueError, TypeError, KeyError) as error:
        raise click.ClickException(f"{path} is no recipe: {error}") from None
