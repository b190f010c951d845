"""Where each project tool keeps a project's environment. Each function gives the places in the tool's own order."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping

from mkldoctor.formats.toml import toml_value
from mkldoctor.fs import FileSystem
from mkldoctor.text import version_key

IN_PROJECT = (".venv", "venv", "env", ".env", ".conda")
_CONDA_ROOTS = ("miniforge3", "mambaforge", "miniconda3", "anaconda3", "micromamba", ".local/share/mamba", ".conda")


def in_project(folder: str) -> Iterator[str]:
    return (posixpath.join(folder, name) for name in IN_PROJECT)


def of_uv(variables: Mapping[str, str], folder: str) -> Iterator[str]:
    yield posixpath.normpath(posixpath.join(folder, variables.get("UV_PROJECT_ENVIRONMENT") or ".venv"))


def of_pdm(fs: FileSystem, variables: Mapping[str, str], folder: str) -> Iterator[str]:
    if python := variables.get("PDM_PYTHON") or fs.text(f"{folder}/.pdm-python").strip():
        yield posixpath.dirname(posixpath.dirname(posixpath.join(folder, python)))
    yield from in_project(folder)


def of_pixi(fs: FileSystem, folder: str) -> Iterator[str]:
    yield f"{folder}/.pixi/envs/default"
    yield from fs.glob(f"{folder}/.pixi/envs", "*")


def of_poetry(fs: FileSystem, variables: Mapping[str, str], folder: str) -> Iterator[str]:
    home = variables.get("HOME", "/root")
    user_folder = (
        variables.get("POETRY_CONFIG_DIR") or f"{variables.get('XDG_CONFIG_HOME') or home + '/.config'}/pypoetry"
    )
    configurations = [fs.text(f"{folder}/poetry.toml"), fs.text(f"{user_folder}/config.toml")]

    def setting(*keys: str) -> str:
        variable = "_".join(("poetry", *keys)).upper().replace("-", "_")
        values = [variables.get(variable), *(toml_value(text, *keys) for text in configurations)]
        return next((str(value) for value in values if value is not None), "")

    if setting("virtualenvs", "in-project").lower() not in ("false", "0"):
        yield f"{folder}/.venv"
    cache = setting("cache-dir") or f"{variables.get('XDG_CACHE_HOME') or home + '/.cache'}/pypoetry"
    shared = (setting("virtualenvs", "path") or "{cache-dir}/virtualenvs").replace("{cache-dir}", cache)
    yield from _shared_by_poetry(fs, _expanded(shared, home, folder), folder)


def _shared_by_poetry(fs: FileSystem, shared: str, folder: str) -> Iterator[str]:
    """They are called NAME-HASH-pyX.Y, where the hash is that of the project's path."""
    import base64
    import hashlib

    digest = hashlib.sha256(fs.realpath(folder).encode(errors="surrogateescape")).digest()
    mark = base64.urlsafe_b64encode(digest).decode()[:8]
    names = [name for name in fs.names(shared) if f"-{mark}-py" in name]
    for name in sorted(names, key=version_key, reverse=True):
        base, _, version = name.rpartition("-py")
        if toml_value(fs.text(f"{shared}/envs.toml"), base, "minor") in (version, None):  # set by `poetry env use`
            yield f"{shared}/{name}"


def of_conda(fs: FileSystem, variables: Mapping[str, str], folder: str, manifest: str) -> Iterator[str]:
    home = variables.get("HOME", "/root")
    if name := yaml_value(fs.text(manifest), "name"):
        yield from _called(name, fs, variables, home)
    if prefix := yaml_value(fs.text(manifest), "prefix"):
        yield _expanded(prefix, home, folder)
    yield from in_project(folder)


def _called(name: str, fs: FileSystem, variables: Mapping[str, str], home: str) -> Iterator[str]:
    active = variables.get("CONDA_PREFIX", "")
    roots = [
        variables.get("MAMBA_ROOT_PREFIX", ""),
        variables.get("CONDA_EXE", "").rpartition("/bin/")[0],
        active.partition("/envs/")[0],
        *(f"{home}/{root}" for root in _CONDA_ROOTS),
        "/opt/conda",
    ]
    if name == "base":
        yield from filter(None, roots)
        return
    if posixpath.basename(active) == name:
        yield active
    listed = ":".join(variables.get(variable, "") for variable in ("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"))
    yield from (f"{envs}/{name}" for envs in listed.split(":") if envs)
    yield from (f"{root}/envs/{name}" for root in roots if root)
    known = fs.text(f"{home}/.conda/environments.txt").splitlines()
    yield from (prefix for prefix in known if posixpath.basename(prefix) == name)


def yaml_value(text: str, key: str) -> str | None:
    """A plain value at the top level, which is all that is needed of an environment.yml here."""
    match = re.search(rf"""^\ufeff?{key}[ \t]*:[ \t]*["']?([^"'#\r\n]*)""", text, re.M)
    return match[1].strip() or None if match else None


def _expanded(path: str, home: str, folder: str) -> str:
    return posixpath.normpath(posixpath.join(folder, home + path[1:] if path.startswith("~/") else path))
