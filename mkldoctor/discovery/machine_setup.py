"""The command that installs packages here, and the rest of what a fix must know of the machine."""

from __future__ import annotations

import os
import posixpath
import re

from mkldoctor.atlas.installers import PLAIN_PIP, Installer
from mkldoctor.atlas.packages import MATH_PACKAGE, Pin
from mkldoctor.discovery.facts import Owner, Setup
from mkldoctor.target import Package, Target
from mkldoctor.target.packages import canonical

_TORCH_INDEX = "https://download.pytorch.org/whl/"


def read_setup(target: Target) -> Setup:
    environment = target.environment
    installed = target.packages.installed
    return Setup(
        variables=target.variables,
        prefix=environment.prefix if environment else None,
        pip=python_installer(target),
        conda=conda_installer(target),
        system=system_installer(target),
        distribution=_distribution(target),
        activate_script=_activate_script(target),
        has_patchelf=bool(target.which("patchelf")),
        installed={p.name: owner_of(target, p) for p in reversed(installed) if MATH_PACKAGE.fullmatch(p.name)},
        bounds=_Bounds(installed),
        is_seen=True,
    )


def owner_of(target: Target, package: Package) -> Owner:
    if package.installer == "conda":
        installer = conda_installer(target, package.source)
    elif package.installer in ("pip", "uv"):
        installer = _wheel_installer(target, package)
    else:
        installer = system_installer(target)
    return Owner(Pin(package.name, package.version, package.build), installer or PLAIN_PIP)


def python_installer(target: Target, *, prefer_uv: bool = False) -> Installer | None:
    environment = target.environment
    if not environment or not environment.python:
        return None
    has_pip = any(target.fs.is_dir(f"{site}/pip") for site in environment.site_folders)
    if target.which("uv") and (prefer_uv or not has_pip):
        return Installer("uv", ("uv", "pip"), ("--python", environment.python))
    if not has_pip and target.which("pip"):
        return Installer("pip", ("pip", "--python", environment.python))
    return Installer("pip", (environment.python, "-m", "pip"))


def conda_installer(target: Target, channel: str = "") -> Installer | None:
    environment = target.environment
    if not environment or environment.kind != "conda":
        return None
    history = target.fs.text(f"{environment.prefix}/conda-meta/history")
    used = re.findall(r"^# cmd: \S*?(micromamba|mamba|conda)(?:/__main__.py)? ", history, re.M)
    program = next(filter(target.which, [*reversed(used), "conda", "mamba", "micromamba"]), None)
    program = program or target.variables.get("CONDA_EXE") or target.variables.get("MAMBA_EXE") or "conda"
    if not channel and (sample := target.packages.named("python") or next(iter(target.packages.conda), None)):
        channel = sample.source
    return Installer("conda", (program,), ("-p", environment.prefix), ("-c", channel) if channel else ())


def system_installer(target: Target) -> Installer | None:
    if not (kind := target.package_manager):
        return None
    return Installer.of_system(kind, as_root=target.is_image or os.geteuid() == 0)


def _distribution(target: Target) -> str | None:
    text = target.fs.text("/etc/os-release") or target.fs.text("/usr/lib/os-release")
    fields = dict(re.findall(r"""^(ID|VERSION_ID)=["']?([\w.-]+)""", text, re.M))
    return f"{fields['ID']} {fields.get('VERSION_ID', '')}".strip() if "ID" in fields else None


def _wheel_installer(target: Target, package: Package) -> Installer | None:
    # A local version such as 2.3.0+cpu is not on PyPI. pip reads the user's own index settings; uv has others.
    _, is_local, variant = package.version.partition("+")
    installer = python_installer(target, prefer_uv=package.installer == "uv" and not is_local)
    has_own_index = any(re.match(r"PIP_(.*INDEX_URL|FIND_LINKS)", name) for name in target.variables)
    if installer and is_local and package.name.startswith("torch") and not has_own_index:
        return installer._replace(source=("--extra-index-url", _TORCH_INDEX + variant))
    return installer


def _activate_script(target: Target) -> str | None:
    if not (environment := target.environment):
        return None
    script = {"venv": "bin/activate", "conda": "etc/conda/activate.d/env_vars.sh"}.get(environment.kind)
    return script and posixpath.join(environment.prefix, script)


class _Bounds(dict[str, tuple[str, ...]]):
    """`bounds[name]` reads every package's requirements, which only a pin needs."""

    def __init__(self, installed: list[Package]) -> None:
        self._installed = installed

    def __missing__(self, name: str) -> tuple[str, ...]:
        lines = (line for package in self._installed for line in package.requirements if "extra" not in line)
        parts = (re.match(r"([\w.-]+)\s*\(?([^;)]*)", line) for line in lines)
        self[name] = tuple(part[2].strip() for part in parts if part and canonical(part[1]) == name and part[2])
        return self[name]
