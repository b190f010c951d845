"""The variables that `conda activate` or `pixi run` would set, as far as that can be read without running anything."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.formats.toml import toml_value
from mkldoctor.fs import FileSystem
from mkldoctor.location import Location
from mkldoctor.target.project import Project

_MATTERS = re.compile(r"LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|(MKL|KMP|OMP|DNNL|ONEDNN|NUMBA)_\w+")
# An indented line is in a condition or a function, and may never run.
_EXPORT = re.compile(r"""^export (\w+)=("[^"`\n]*"|'[^'\n]*'|[^\s"'`;]*)[ \t\r]*(?:#.*)?$""")
_REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-)?\}|\$\{(\w+):\+(:?)\$\{?\3\}?(:?)\}")


class Activated(NamedTuple):
    name: str
    value: str
    place: Location  # without a line, where the setting does not have one to itself


def activation(fs: FileSystem, variables: Mapping[str, str], project: Project) -> Iterator[Activated]:
    known = {**variables, "CONDA_PREFIX": project.prefix or "", "PIXI_PROJECT_ROOT": project.folder}
    for name, written, place in _assignments(fs, project):
        value = _expanded(written, known)
        if "$" not in value:
            known[name] = value
            if _MATTERS.fullmatch(name):
                yield Activated(name, value, place)


def _expanded(written: str, known: Mapping[str, str]) -> str:
    def value_of(reference: re.Match[str]) -> str:
        value = known.get(reference[1] or reference[2] or reference[3], "")
        return f"{reference[4] or ''}{value}{reference[5] or ''}" if value else ""

    return _REFERENCE.sub(value_of, written)


def _assignments(fs: FileSystem, project: Project) -> Iterator[tuple[str, str, Location]]:
    if not fs.is_dir(f"{project.prefix}/conda-meta"):
        return
    import json

    state = f"{project.prefix}/conda-meta/state"  # where `conda env config vars` keeps them
    with suppress(ValueError, AttributeError, RecursionError):
        yield from _in_table(json.loads(fs.text(state)).get("env_vars"), state, "")
    for script in fs.glob(f"{project.prefix}/etc/conda/activate.d", "*.sh"):
        for number, line in enumerate(fs.text(script).split("\n"), 1):
            if export := _EXPORT.match(line):
                yield export[1], export[2].strip("\"'"), Location(script, number)
    if project.tool == "pixi" and project.manifest:
        top = ("tool", "pixi") if project.manifest.endswith("pyproject.toml") else ()
        text = fs.text(project.manifest)
        for target in ((), ("target", "unix"), ("target", "linux"), ("target", "linux-64")):
            yield from _in_table(toml_value(text, *top, *target, "activation", "env"), project.manifest, text)


def _in_table(table: object, file: str, toml: str) -> Iterator[tuple[str, str, Location]]:
    lines = toml.split("\n")
    for name, value in table.items() if isinstance(table, dict) else ():
        own_line = re.compile(rf'\s*"?{re.escape(name)}"?\s*=\s*"[^"]+"\s*(#.*)?')
        numbers = [number for number, line in enumerate(lines, 1) if own_line.fullmatch(line)]
        if isinstance(value, str):
            yield name, value, Location(file, numbers[0] if len(numbers) == 1 else None)
