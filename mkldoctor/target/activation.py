"""The variables that `conda activate` or `pixi run` would set, as far as that can be read without running anything."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.formats.toml import toml_value
from mkldoctor.fs import FileSystem
from mkldoctor.target.project import Project

_MATTERS = re.compile(r"LD_LIBRARY_PATH|LD_PRELOAD|PYTHONPATH|(MKL|KMP|OMP|DNNL|ONEDNN|NUMBA)_\w+")
# An indented line is in a condition or a function, and may never run.
_EXPORT = re.compile(r"""^export (\w+)=("[^"`\n]*"|'[^'\n]*'|[^\s"'`;]*)[ \t\r]*(?:#.*)?$""", re.M)
_REFERENCE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?-)?\}|\$\{(\w+):\+(:?)\$\{?\3\}?(:?)\}")


class Activated(NamedTuple):
    name: str
    value: str
    file: str  # that sets it


def activation(fs: FileSystem, variables: Mapping[str, str], project: Project) -> Iterator[Activated]:
    known = {**variables, "CONDA_PREFIX": project.prefix or "", "PIXI_PROJECT_ROOT": project.folder}
    for name, written, file in _assignments(fs, project):
        value = _expanded(written, known)
        if "$" not in value:
            known[name] = value
            if _MATTERS.fullmatch(name):
                yield Activated(name, value, file)


def _expanded(written: str, known: Mapping[str, str]) -> str:
    def value_of(reference: re.Match[str]) -> str:
        value = known.get(reference[1] or reference[2] or reference[3], "")
        return f"{reference[4] or ''}{value}{reference[5] or ''}" if value else ""

    return _REFERENCE.sub(value_of, written)


def _assignments(fs: FileSystem, project: Project) -> Iterator[tuple[str, str, str]]:
    if not fs.is_dir(f"{project.prefix}/conda-meta"):
        return
    import json

    state = f"{project.prefix}/conda-meta/state"  # where `conda env config vars` keeps them
    with suppress(ValueError, AttributeError, RecursionError):
        yield from _in_table(json.loads(fs.text(state)).get("env_vars"), state)
    for script in fs.glob(f"{project.prefix}/etc/conda/activate.d", "*.sh"):
        yield from ((name, value.strip("\"'"), script) for name, value in _EXPORT.findall(fs.text(script)))
    if project.tool == "pixi" and project.manifest:
        top = ("tool", "pixi") if project.manifest.endswith("pyproject.toml") else ()
        text = fs.text(project.manifest)
        for target in ((), ("target", "unix"), ("target", "linux"), ("target", "linux-64")):
            yield from _in_table(toml_value(text, *top, *target, "activation", "env"), project.manifest)


def _in_table(table: object, file: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(table, dict):
        yield from ((name, value, file) for name, value in table.items() if isinstance(value, str))
