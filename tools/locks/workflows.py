"""How each tool locks a dependency list and installs from the lock. Commands run in the project's folder."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from typing import NamedTuple

from tools.wild.toolbox import PYTHON


class DependencyList(NamedTuple):
    conda: list[str]
    pypi: list[str]


class Workflow(NamedTuple):
    is_for_conda: bool
    lock: Callable[[DependencyList], str]
    file: str  # what `preinstall` is given
    install: str


def _written(name: str, text: str) -> str:
    return f"printf %s {shlex.quote(text)} > {name}\n"


def _pyproject(listed: DependencyList, more: str = "") -> str:
    project = f'[project]\nname = "trial"\nversion = "1"\nrequires-python = "=={PYTHON}.*"\n'
    return _written("pyproject.toml", f"{project}dependencies = {json.dumps(listed.pypi)}\n{more}")


def _with_uv(listed: DependencyList) -> str:
    return _pyproject(listed) + 'uv lock -q -p "$BASE_PYTHON"'


def _with_poetry(listed: DependencyList) -> str:
    return _pyproject(listed, "[tool.poetry]\npackage-mode = false\n") + 'poetry env use -q "$BASE_PYTHON"; poetry lock'


def _as_pylock(listed: DependencyList) -> str:
    compiling = 'uv pip compile -q -p "$BASE_PYTHON" --universal wanted.in -o pylock.toml'
    return _written("wanted.in", "\n".join(listed.pypi)) + f"{compiling}; echo {PYTHON} > .python-version"


def _with_pixi(listed: DependencyList) -> str:
    workspace = '[workspace]\nname = "trial"\nchannels = ["conda-forge"]\nplatforms = ["linux-64"]\n'
    workspace += "conda-pypi-map = {}\n"  # or pixi asks a server that no mirror stands for
    wheels = f"pixi add -q --pypi {shlex.join(listed.pypi)}; rm -rf .pixi" if listed.pypi else ""
    return _written("pixi.toml", workspace) + f"pixi add -q --no-install {shlex.join(listed.conda)}\n{wheels}"


def _as_environment_file(listed: DependencyList) -> str:
    items = [f"  - {spec}" for spec in listed.conda]
    if listed.pypi:
        items += ["  - pip", "  - pip:", *(f"    - {requirement}" for requirement in listed.pypi)]
    return _written("environment.yml", "\n".join(["channels: [conda-forge]", "dependencies:", *items, ""]))


def _as_explicit_list(listed: DependencyList) -> str:
    creating = f"micromamba create -qy -p ../first -c conda-forge {shlex.join(listed.conda)}"
    return f"{creating}; micromamba env export -p ../first --explicit --md5 > explicit.txt; rm -rf ../first"


WORKFLOWS = {
    "uv": Workflow(False, _with_uv, "uv.lock", 'uv sync -q --frozen -p "$BASE_PYTHON"'),
    "poetry": Workflow(False, _with_poetry, "poetry.lock", "poetry sync -q"),
    "pylock": Workflow(False, _as_pylock, "pylock.toml", 'uv venv -q -p "$BASE_PYTHON"; uv pip sync -q pylock.toml'),
    "pixi": Workflow(True, _with_pixi, "pixi.lock", "pixi install -q --frozen"),
    "environment.yml": Workflow(
        True, _as_environment_file, "environment.yml", "micromamba create -qy --no-pyc -p ./.conda -f environment.yml"
    ),
    "explicit": Workflow(
        True, _as_explicit_list, "explicit.txt", "micromamba create -qy --no-pyc -p ./.conda -f explicit.txt"
    ),
}
