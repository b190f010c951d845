"""What a project's manifest declares, so that a fix can change it in the right place."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from mkldoctor.atlas.installers import NAMES_THE_PROJECT, Installer, ListedPackage, PackageList, ProjectTool
from mkldoctor.discovery.installers import absent, find_program
from mkldoctor.formats.bounds import Bound
from mkldoctor.formats.toml import parse_toml, table_at
from mkldoctor.fs import FileSystem
from mkldoctor.target import Target
from mkldoctor.target.packages import canonical
from mkldoctor.target.project import Project

_Options = tuple[str, ...]
_Declared = Iterator[tuple[str, _Options]]

# The options that name an extra and a dependency group.
_GROUP_OPTIONS = {"uv": ("--optional", "--group"), "poetry": ("--optional", "--group"), "pdm": ("-G", "-dG")}
# The table under `tool`, and its keys, by which a project replaces or drops what its dependencies ask for.
_OVERRIDES = {
    "uv": (("uv",), ("override-dependencies", "exclude-dependencies")),
    "pdm": (("pdm", "resolution"), ("overrides", "excludes")),
}
_LOCKED = re.compile(r'^name = "(.+)"$|^  name: (\S+)$|^- conda: \S+/(\S+)-[^-/\s]+-[^-/\s]+$', re.M)
_REQUIREMENT_LINE = re.compile(r"(?P<before>\s*)(?P<name>\w[\w.-]*)[^;#]*?(?P<after>\s*(?:[;#].*)?)")
_CONDA_LINE = re.compile(r"""(?P<before> *- +['"]?(?:\S+::)?)(?P<name>\w[\w.-]*)[^#:]*?(?P<after>['"]?\s*(?:#.*)?)""")
_PIP_SECTION_LINE = re.compile(r"""(?P<before> *- +['"]?)(?P<name>\w[\w.-]*)[^;#:]*?(?P<after>['"]?\s*(?:[;#].*)?)""")


def in_project(target: Target, project: Project, installer: Installer) -> Installer:
    """The same installer, aware of the project that its environment is made from."""
    if not project.manifest:
        return installer
    if project.tool not in NAMES_THE_PROJECT:
        requirements = f"{project.folder}/requirements.txt"
        source = requirements if project.tool == "plain" and target.fs.is_file(requirements) else project.manifest
        return installer._replace(package_list=_package_list(target.fs, source, installer.registry))
    if installer.kind == "conda" and project.tool != "pixi":
        return installer
    program = find_program(target, project.tool)
    named = project.manifest if project.tool == "pixi" else project.folder
    where = () if target.cwd == project.folder else (NAMES_THE_PROJECT[project.tool], named)
    tool = _read_tool(target.fs, project, installer.registry)._replace(program=program or project.tool, where=where)
    obstacle = installer.obstacle if installer.refuses else None if program else absent(project.tool)
    return installer._replace(project=tool, obstacle=obstacle, pin_file=None)


@lru_cache(maxsize=4)
def _read_tool(fs: FileSystem, project: Project, registry: str) -> ProjectTool:
    manifest = _toml(fs.text(project.manifest or ""))
    lock = fs.text(f"{project.folder}/{project.tool}.lock")
    locked = frozenset(canonical("".join(names)) for names in _LOCKED.findall(lock))
    tool = ProjectTool(project.tool, project.tool, locked=locked)
    if project.tool == "pixi":
        return _with_pixi_features(tool, manifest, project.environment_name or "default", registry)
    is_only_a_workspace = project.tool == "uv" and "project" not in manifest
    declared = _first_of_each(_python_dependencies(manifest, project.tool))
    new_group = ("--dev",) if is_only_a_workspace else ()
    return tool._replace(declared=declared, new_group=new_group, overridden=_overridden(manifest, project.tool))


def _overridden(manifest: Mapping[str, Any], tool: str) -> frozenset[str]:
    table, keys = _OVERRIDES.get(tool, ((), ()))
    settings = table_at(manifest, "tool", *table)
    return frozenset(name for key in keys for name, _ in _named(settings.get(key), ()))


def _python_dependencies(manifest: Mapping[str, Any], tool: str) -> _Declared:
    extra, group = _GROUP_OPTIONS[tool]
    own = table_at(manifest, "tool", tool)
    yield from _named(table_at(manifest, "project").get("dependencies"), ())
    yield from _named(own.get("dependencies"), ())
    for name, requirements in table_at(manifest, "project", "optional-dependencies").items():
        yield from _named(requirements, (extra, name))
    for name, requirements in table_at(manifest, "dependency-groups").items():
        yield from _named(requirements, (group, name))
    for name in table_at(own, "group"):
        yield from _named(table_at(own, "group", name, "dependencies"), (group, name))
    if tool == "pdm":
        for name, requirements in table_at(own, "dev-dependencies").items():
            yield from _named(requirements, (group, name))
    else:
        yield from _named(own.get("dev-dependencies"), ("--dev",))


def _with_pixi_features(tool: ProjectTool, manifest: Mapping[str, Any], environment: str, registry: str) -> ProjectTool:
    pixi = table_at(manifest, "tool", "pixi") or manifest
    entry = table_at(pixi, "environments").get(environment)
    features = _strings(entry.get("features") if isinstance(entry, dict) else entry)
    key = "pypi-dependencies" if registry == "pypi" else "dependencies"
    # What mends Linux may not exist for the project's other platforms.
    platforms = _strings((table_at(pixi, "workspace") or table_at(pixi, "project")).get("platforms"))
    linux = ("--platform", "linux-64") if "linux-64" in platforms and len(platforms) > 1 else ()

    def declared() -> _Declared:
        for feature in (*features, None):
            tables = table_at(pixi, "feature", feature) if feature else pixi
            options = ("--feature", feature) if feature else ()
            yield from _named(table_at(tables, "target", "linux-64", key), (*options, "--platform", "linux-64"))
            yield from _named(table_at(tables, key), options)
        if registry == "pypi":
            yield from _named(table_at(manifest, "project").get("dependencies"), ())

    own_feature = ("--feature", features[0]) if features else ()
    return tool._replace(
        declared=_first_of_each(declared()),
        new_group=(*own_feature, *linux),
        environment=None if environment == "default" else environment,
    )


@lru_cache(maxsize=4)
def _package_list(fs: FileSystem, path: str, registry: str) -> PackageList | None:
    lines = fs.text(path).removesuffix("\n").split("\n")
    if path.endswith((".yml", ".yaml")):
        return _environment_list(path, lines, registry)
    if registry != "pypi" or path.endswith(".py"):
        return None
    if path.endswith(".toml"):
        requirements = table_at(_toml("\n".join(lines)), "project").get("dependencies")
        bounds = filter(None, map(Bound.parse, _strings(requirements)))
        return PackageList(path, tuple(ListedPackage(canonical(b.name), 0, "", "") for b in bounds if b.versions))
    entries = tuple(_entries(_REQUIREMENT_LINE, dict(enumerate(lines, 1))))
    is_editable = any(lines) and not any("--hash" in line for line in lines)
    return PackageList(path, entries, len(lines) if is_editable else 0)


def _environment_list(path: str, lines: list[str], registry: str) -> PackageList | None:
    start = next((at for at, line in enumerate(lines, 1) if re.fullmatch(r"dependencies: *(#.*)?", line)), len(lines))
    block: dict[int, str] = {}
    for number, line in enumerate(lines[start:], start + 1):
        if line[:1].isalpha():
            break
        if line.lstrip().startswith("-"):
            block[number] = line
    if not block:
        return None
    outer = {number: line for number, line in block.items() if line.startswith(_bullet(block))}
    if registry == "conda":
        return PackageList(path, tuple(_entries(_CONDA_LINE, outer)), max(block), _bullet(block))
    if under_pip := {number: line for number, line in block.items() if number not in outer}:
        return PackageList(path, tuple(_entries(_PIP_SECTION_LINE, under_pip)), max(under_pip), _bullet(under_pip))
    return None


def _bullet(items: Mapping[int, str]) -> str:
    return next(iter(items.values())).partition("-")[0] + "- "


def _entries(pattern: re.Pattern[str], lines: Mapping[int, str]) -> Iterator[ListedPackage]:
    for number, line in lines.items():
        if parts := pattern.fullmatch(line):
            yield ListedPackage(canonical(parts["name"]), number, parts["before"], parts["after"])


def _named(requirements: object, options: _Options) -> _Declared:
    """From a list of requirements, or from a table by name."""
    texts = list(requirements) if isinstance(requirements, dict) else _strings(requirements)
    return ((canonical(bound.name), options) for bound in map(Bound.parse, texts) if bound)


def _first_of_each(declared: _Declared) -> tuple[tuple[str, _Options], ...]:
    firsts: dict[str, _Options] = {}
    for name, options in declared:
        firsts.setdefault(name, options)
    return tuple(firsts.items())


def _strings(values: object) -> list[str]:
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def _toml(text: str) -> Mapping[str, Any]:
    try:
        return parse_toml(text)
    except ValueError:
        return {}
