"""The exact packages of each environment, in `pins/NAME.txt`: `name==version` or conda's `name=version=build`."""

from __future__ import annotations

import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from tools.wild.catalogue import EnvironmentSpec
from tools.wild.toolbox import PYTHON, Toolbox

_FOLDER = Path(__file__).with_name("pins")


class PinnedPackages(NamedTuple):
    conda: list[str]
    pypi: list[str]


def read_pins(spec: EnvironmentSpec) -> PinnedPackages:
    lines = (_FOLDER / f"{spec.name}.txt").read_text().split()
    return PinnedPackages([line for line in lines if "==" not in line], [line for line in lines if "==" in line])


def update_pins(spec: EnvironmentSpec, toolbox: Toolbox) -> None:
    """Resolve the environment as of today. Nothing is installed."""
    held = spec.held.split()
    conda = _solved_by_conda([*spec.conda_specs, *held], toolbox) if spec.conda_specs else {}
    pypi = _solved_by_uv(spec.pypi_specs, [] if conda else held, conda, toolbox) if spec.pypi_specs else []
    lines = [*(f"{name}={version}={build}" for name, (version, build) in sorted(conda.items())), *pypi]
    _FOLDER.mkdir(exist_ok=True)
    (_FOLDER / f"{spec.name}.txt").write_text("".join(f"{line}\n" for line in lines))


def not_installed(pins: PinnedPackages, prefix: Path) -> list[str]:
    conda = [pin for pin in pins.conda if not (prefix / "conda-meta" / f"{pin.replace('=', '-')}.json").exists()]
    folders = (path.stem.partition("-") for path in prefix.glob("lib/python*/site-packages/*.dist-info"))
    installed = {f"{canonicalize_name(name)}=={version}" for name, _, version in folders}
    return [*conda, *(pin for pin in pins.pypi if pin not in installed)]


def _solved_by_conda(specs: list[str], toolbox: Toolbox) -> dict[str, tuple[str, str]]:
    plan = toolbox.output(f"micromamba create -qy --dry-run --json -p ./unmade -c conda-forge {shlex.join(specs)}")
    return {package["name"]: (package["version"], package["build"]) for package in json.loads(plan)["actions"]["LINK"]}


def _solved_by_uv(specs: list[str], held: list[str], conda: dict[str, tuple[str, str]], toolbox: Toolbox) -> list[str]:
    """What conda has installed is left to conda, as pip leaves it."""
    bounds = [
        *held,
        *(
            f"{name}=={version}"
            for name, (version, _) in conda.items()
            if re.fullmatch(r"[a-z][\w-]*", name) and re.fullmatch(r"[\d.]+", version)
        ),
    ]
    solved = toolbox.output(
        f"uv pip compile -q --no-header --no-annotate -p {PYTHON} "
        f"<(printf '%s\\n' {shlex.join(specs)}) -c <(printf '%s\\n' {shlex.join(bounds)})"
    )
    return [pin for pin in solved.split() if pin.partition("==")[0] not in conda]
