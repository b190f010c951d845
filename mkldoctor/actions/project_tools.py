"""How uv, Poetry, PDM and pixi are told to change a project."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from mkldoctor.atlas.installers import ProjectTool
from mkldoctor.text import command_line


def add(tool: ProjectTool, registry: str, requirements: Mapping[str, str]) -> list[str]:
    """`requirements` are by name. One that the manifest has already is changed where it stands."""
    steps = [
        _line(tool, "add", *_from(tool, registry), *group, *(requirements[name] for name in names))
        for group, names in _by_group(tool, requirements).items()
    ]
    return [*steps, *_install_environment(tool)]


def remove(tool: ProjectTool, registry: str, names: Sequence[str]) -> list[str]:
    groups = _by_group(tool, names)
    steps = [_line(tool, "remove", *_from(tool, registry), *group, *members) for group, members in groups.items()]
    return [*steps, *_install_environment(tool)]


def can_reinstall(tool: ProjectTool, names: Sequence[str]) -> bool:
    """Poetry has no command for it; there the same version from pip or uv is what the lock asks for."""
    return tool.name != "poetry" and bool(names) and tool.locked.issuperset(names)


def reinstall(tool: ProjectTool, names: Sequence[str]) -> str:
    if tool.name == "pixi":
        return _line(tool, "reinstall", *_environment(tool), *names)
    # A sync covers only the default groups, unless it is told more.
    groups = [word for group in _by_group(tool, filter(tool.declares, names)) for word in group]
    if tool.name == "pdm":
        return _line(tool, "sync", *groups, "--reinstall")
    groups = ["--extra" if word == "--optional" else word for word in groups]
    packages = [word for name in names for word in ("--reinstall-package", name)]
    # uv links files from its cache, so a damaged file may be damaged there too.
    return _line(tool, "sync", "--inexact", "--no-cache", *groups, *packages)


def upgrade(tool: ProjectTool, name: str) -> list[str]:
    if tool.name == "uv":
        return [_line(tool, "sync", "--inexact", "--upgrade-package", name)]
    return [_line(tool, "update", name), *_install_environment(tool)]


def _by_group(tool: ProjectTool, names: Iterable[str]) -> dict[tuple[str, ...], list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in names:
        groups.setdefault(tool.group_of(name), []).append(name)
    return groups


def _from(tool: ProjectTool, registry: str) -> list[str]:
    return ["--pypi"] if tool.name == "pixi" and registry == "pypi" else []


def _environment(tool: ProjectTool) -> list[str]:
    return ["-e", tool.environment] if tool.environment else []


def _install_environment(tool: ProjectTool) -> list[str]:
    """pixi installs only its default environment after a change."""
    return [_line(tool, "install", *_environment(tool))] if tool.environment else []


def _line(tool: ProjectTool, verb: str, *arguments: str) -> str:
    return command_line([tool.program, verb, *tool.where, *arguments])
