"""The installers of a machine, and what keeps each from working for this user."""

from __future__ import annotations

import os
import posixpath
import re

from mkldoctor.atlas.installers import CONDAS, Installer, Obstacle
from mkldoctor.target import Target
from mkldoctor.target.environment import Environment
from mkldoctor.text import version_key

_SYSTEM_PROGRAMS = {"apt": ("apt-get",), "dnf": ("dnf", "microdnf", "yum")}
# Where the installers of uv, Poetry, PDM, pixi and micromamba put them, under the home folder.
_USER_FOLDERS = (".local/bin", ".pixi/bin", ".cargo/bin")
_PIP_HAS_PYTHON_OPTION_FROM = (22, 3)


def find_program(target: Target, name: str) -> str | None:
    """The word that starts it: its name if it is on PATH, or else its path."""
    if target.which(name):
        return name
    home = target.variables.get("HOME", "/root")
    paths = [target.variables.get(f"{name.upper()}_EXE", ""), *(f"{home}/{at}/{name}" for at in _USER_FOLDERS)]
    return next(filter(target.fs.is_file, filter(None, paths)), None)


def absent(program: str) -> Obstacle:
    return Obstacle("absent", f"{program} was not found here")


def python_installer(target: Target, *, prefer_uv: bool = False) -> Installer | None:
    environment = target.environment
    if not environment or not environment.python:
        return None
    installer = _pip_or_uv(target, environment, environment.python, prefer_uv)
    if environment.kind == "system":
        return _for_system_python(target, environment, installer)
    return _into_environment(target, environment, installer)


def conda_installer(target: Target, channel: str = "") -> Installer | None:
    environment = target.environment
    if not environment or environment.kind != "conda":
        return None
    if not channel and (sample := target.packages.named("python") or next(iter(target.packages.conda), None)):
        channel = sample.source
    program = conda_program(target, environment.prefix)
    installer = Installer(
        "conda",
        (program or "conda",),
        ("-p", environment.prefix),
        ("-c", channel) if channel else (),
        obstacle=None if program else absent("conda"),
        pin_file=f"{environment.prefix}/conda-meta/pinned",
    )
    return _into_environment(target, environment, installer)


def system_installer(target: Target) -> Installer | None:
    if not (kind := target.package_manager):
        return None
    programs = _SYSTEM_PROGRAMS.get(kind, (kind,))
    program = next((name for name in programs if _is_system_program(target, name)), None)
    as_root = target.is_image or os.geteuid() == 0
    installer = Installer.of_system(kind, as_root=as_root, program=program)
    if not program:
        return installer._replace(obstacle=absent(programs[0]))
    if not (as_root or target.which("sudo")):
        reason = f"{program} needs root, and there is no sudo here, so ask an administrator"
        return installer._replace(obstacle=Obstacle("refuses", reason))
    return installer


def _is_system_program(target: Target, name: str) -> bool:
    return bool(target.which(name)) or any(target.fs.is_file(f"{at}/{name}") for at in ("/usr/bin", "/sbin"))


def _pip_or_uv(target: Target, environment: Environment, python: str, prefer_uv: bool) -> Installer:
    # pip would take a package on PYTHONPATH as installed, though `pip install --target` leaves out its libraries.
    is_misled = any(target.fs.glob(folder, "*.dist-info") for folder in environment.source_folders)
    own = Installer("pip", (python, *(["-E"] if is_misled else []), "-m", "pip"))
    has_pip = any(target.fs.is_dir(f"{site}/pip") for site in environment.site_folders)
    if (prefer_uv or not has_pip) and (uv := find_program(target, "uv")):
        return Installer("uv", (uv, "pip"), ("--python", python))
    if has_pip:
        return own
    if not is_misled and _has_recent_pip(target):
        return Installer("pip", ("pip", "--python", python))
    if environment.kind != "system" and target.fs.is_dir(f"{_standard_library(target, environment)}/ensurepip"):
        return own._replace(preparation=(python, "-m", "ensurepip"))
    return own._replace(obstacle=absent("pip"))


def _has_recent_pip(target: Target) -> bool:
    """Whether the pip on PATH can install for another Python."""
    if not (pip := target.which("pip")):
        return False
    prefix = posixpath.dirname(posixpath.dirname(target.fs.realpath(pip)))
    records = target.fs.glob(prefix, "lib/python3*/*-packages/pip-*-info")
    versions = [version_key(posixpath.basename(record)) for record in records]
    return bool(versions) and min(versions) >= _PIP_HAS_PYTHON_OPTION_FROM


def _into_environment(target: Target, environment: Environment, installer: Installer) -> Installer:
    installer = installer._replace(prefix=environment.prefix)
    is_yet_to_be_made = not os.path.exists(environment.prefix)
    if target.is_image or is_yet_to_be_made or os.access(environment.prefix, os.W_OK):
        return installer
    reason = f"you cannot write to {environment.prefix}, so ask its owner or make an environment of your own"
    return installer._replace(obstacle=Obstacle("refuses", reason))


def _for_system_python(target: Target, environment: Environment, installer: Installer) -> Installer:
    library = _standard_library(target, environment)
    prefix = "/usr/local" if environment.prefix == "/usr" else environment.prefix
    installer = installer._replace(prefix=prefix)
    if installer.kind == "pip" and _has_debians_scheme(target, environment, library):
        installer = installer._replace(own_prefix_suffix="/local")
    if target.fs.is_file(f"{library}/EXTERNALLY-MANAGED") and not _may_break_system_packages(target, installer):
        reason = f"{environment.python} is externally managed, so do this in a virtualenv"
        return installer._replace(obstacle=Obstacle("refuses", reason))
    if target.is_image or os.access(f"{prefix}/lib", os.W_OK):
        return installer
    if installer.kind == "uv":
        return _into_environment(target, environment, installer)
    # pip then turns to the user's own folder by itself.
    variables = target.variables
    return installer._replace(prefix=variables.get("PYTHONUSERBASE") or f"{variables.get('HOME', '/root')}/.local")


def _may_break_system_packages(target: Target, installer: Installer) -> bool:
    """Images often say so once, for every install."""
    value = target.variables.get(f"{installer.kind.upper()}_BREAK_SYSTEM_PACKAGES", "")
    return value.lower() in ("1", "true", "yes", "on")


def _has_debians_scheme(target: Target, environment: Environment, library: str) -> bool:
    """pip takes its folders from `sysconfig` since Python 3.10, and Debian's adds `local` to any prefix."""
    source = target.fs.text(f"{library}/sysconfig.py") or target.fs.text(f"{library}/sysconfig/__init__.py")
    return version_key(environment.version) >= (3, 10) and "posix_local" in source


def _standard_library(target: Target, environment: Environment) -> str:
    base = posixpath.dirname(posixpath.dirname(target.fs.realpath(environment.python or "")))
    folders = [f"{base}/{lib}/python{environment.version}" for lib in ("lib", "lib64")]
    return next((folder for folder in folders if target.fs.is_file(f"{folder}/os.py")), folders[0])


def conda_program(target: Target, prefix: str) -> str | None:
    """The one that last changed the environment, or else any."""
    history = target.fs.text(f"{prefix}/conda-meta/history")
    used = re.findall(r"^# cmd: (\S*?(micromamba|mamba|conda))(?:/__main__.py)? ", history, re.M)[::-1]
    if on_path := next(filter(target.which, [*(name for _, name in used), *CONDAS]), None):
        return on_path
    base = posixpath.dirname(posixpath.dirname(prefix)) if "/envs/" in prefix else prefix
    paths = [*(path for path, _ in used if path.startswith("/")), f"{base}/bin/conda"]
    found = (find_program(target, name) for name in CONDAS)
    return next(filter(None, found), None) or next(filter(target.fs.is_file, paths), None)
