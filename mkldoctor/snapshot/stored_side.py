"""The installers of a machine that only a snapshot tells of. A snapshot picks among known tools, and names no other."""

from __future__ import annotations

import posixpath
import re

from mkldoctor.atlas.installers import CONDAS, NAMES_THE_PROJECT, Installer, Obstacle, ProjectTool
from mkldoctor.atlas.packages import Pin
from mkldoctor.discovery.facts import Owner, Setup
from mkldoctor.snapshot.facts import Side
from mkldoctor.snapshot.model import Snapshot

_TRUSTED_CHANNELS = ("conda-forge", "defaults")  # any other could serve anything under a known name
_NO_INSTALLER = Obstacle("refuses", "its user cannot install into that environment")


def stored_side(name: str, snapshot: Snapshot) -> Side:
    pip, conda = _pip(snapshot), _conda(snapshot)

    def owner(package: str) -> Owner | None:
        if not (recorded := snapshot.packages.get(package)):
            return None
        installer = conda if recorded.registry == "conda" else pip
        return Owner(Pin(recorded.name, recorded.version, recorded.build), installer) if installer else None

    return Side(name, snapshot, Setup(prefix=_prefix(snapshot), pip=pip, conda=conda), owner)


def _prefix(snapshot: Snapshot) -> str | None:
    prefix = snapshot.environment.prefix if snapshot.environment else ""
    return prefix if prefix.startswith("/") else None


def _pip(snapshot: Snapshot) -> Installer | None:
    environment, prefix = snapshot.environment, _prefix(snapshot)
    if not (environment and prefix):
        return None
    is_system = environment.kind == "system"
    python = f"{prefix}/bin/python"
    if is_system and re.fullmatch(r"[23]\.[0-9]+", environment.python):  # a prefix such as /usr holds several
        python += environment.python
    installer = Installer("pip", (python, "-m", "pip"))
    if snapshot.installers.pypi == "uv":
        installer = Installer("uv", ("uv", "pip"), ("--python", python))
    elif not (is_system or snapshot.is_from_a_report or "pip" in snapshot.packages):
        installer = installer._replace(preparation=(python, "-m", "ensurepip"))
    obstacle = None if snapshot.installers.pypi else _NO_INSTALLER
    return installer._replace(prefix=prefix, obstacle=obstacle, project=_project_tool(snapshot))


def _conda(snapshot: Snapshot) -> Installer | None:
    recorded, prefix = snapshot.installers, _prefix(snapshot)
    if not (prefix and snapshot.environment and snapshot.environment.kind == "conda"):
        return None
    tool = _project_tool(snapshot) if recorded.project == "pixi" else None
    return Installer(
        "conda",
        (recorded.conda if recorded.conda in CONDAS else "conda",),
        ("-p", prefix),
        ("-c", recorded.channel) if recorded.channel in _TRUSTED_CHANNELS else (),
        prefix=prefix,
        obstacle=None if recorded.conda else _NO_INSTALLER,
        project=tool,
        pin_file=None if tool else f"{prefix}/conda-meta/pinned",
    )


def _project_tool(snapshot: Snapshot) -> ProjectTool | None:
    recorded = snapshot.installers
    if recorded.project not in NAMES_THE_PROJECT or not recorded.manifest.startswith("/"):
        return None
    named = recorded.manifest if recorded.project == "pixi" else posixpath.dirname(recorded.manifest)
    is_a_name = re.fullmatch(r"[a-z0-9][a-z0-9-]*", recorded.project_environment)
    return ProjectTool(
        recorded.project,
        recorded.project,
        (NAMES_THE_PROJECT[recorded.project], named),
        locked=frozenset(snapshot.packages),
        environment=recorded.project_environment if is_a_name else None,
    )
