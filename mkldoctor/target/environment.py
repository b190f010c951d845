"""A Python environment, worked out from its files. Its Python is never run."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mkldoctor.errors import InputError
from mkldoctor.fs import FileSystem
from mkldoctor.text import version_key


class Environment(NamedTuple):
    kind: str  # venv, conda or system
    prefix: str
    python: str | None  # a conda environment may have none
    version: str  # such as 3.11
    site_folders: tuple[str, ...]  # where packages are installed, in import order
    source_folders: tuple[str, ...]  # PYTHONPATH, and where editable installs point


def find_environment(fs: FileSystem, variables: Mapping[str, str], chosen: str, cwd: str) -> Environment:
    """The one at `chosen`, which is its folder or its Python."""
    if not fs.exists(chosen):
        raise InputError(chosen, _why_missing(fs, chosen))
    if fs.is_dir(chosen):
        prefix, python = chosen, _python_in(fs, chosen)
    else:
        python = _behind_pyenv_shim(fs, variables, chosen, cwd) or chosen
        if not any("py" in posixpath.basename(path) for path in (python, fs.realpath(python))):
            raise InputError(python, "not a Python interpreter")
        prefix = _prefix_of(fs, python)
    config = dict(re.findall(r"^(\S+)\s*=\s*(.*?)\s*$", fs.text(f"{prefix}/pyvenv.cfg"), re.M))
    kind = "conda" if fs.is_dir(f"{prefix}/conda-meta") else "system"
    if config:
        kind = "venv"
    if python is None:
        if kind == "conda":
            return Environment(kind, prefix, None, "", (), ())
        raise InputError(prefix, f"a broken environment: bin/python is {_why_missing(fs, f'{prefix}/bin/python')}")
    version = _version(fs, python, prefix, config)
    sites = [site for site in _site_folders(fs, variables, prefix, version, config) if fs.is_dir(site)]
    sites = _of_its_own_build(sites, version, fs.realpath(python))
    sites = list({fs.realpath(site): site for site in reversed(sites)}.values())[::-1]
    on_python_path = [posixpath.join(cwd, entry) for entry in variables.get("PYTHONPATH", "").split(":") if entry]
    sources = [*on_python_path, *(folder for site in sites for folder in _editable_folders(fs, site))]
    kept = dict.fromkeys(posixpath.normpath(folder) for folder in sources if fs.is_dir(folder))
    return Environment(kind, prefix, python, version, tuple(sites), tuple(at for at in kept if at not in sites))


def is_environment(fs: FileSystem, folder: str) -> bool:
    return any(fs.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def user_site(variables: Mapping[str, str], version: str) -> str:
    base = variables.get("PYTHONUSERBASE") or variables.get("HOME", "/root") + "/.local"
    return f"{base}/lib/python{version}/site-packages"


def is_path_file(name: str) -> bool:
    """Whether this file of site-packages puts other folders on Python's path."""
    return name.endswith(".pth") or (name.startswith("__editable__") and name.endswith("finder.py"))


def _why_missing(fs: FileSystem, path: str) -> str:
    target = fs.link_target(path)
    return f"a link to {target}, which leads nowhere" if target else "not there"


def _python_in(fs: FileSystem, prefix: str) -> str | None:
    return next(filter(fs.is_file, (f"{prefix}/bin/python", f"{prefix}/bin/python3")), None)


def _prefix_of(fs: FileSystem, python: str) -> str:
    prefix = posixpath.dirname(posixpath.dirname(python))
    if fs.is_file(f"{prefix}/pyvenv.cfg"):
        return prefix
    return posixpath.dirname(posixpath.dirname(fs.realpath(python)))


def _behind_pyenv_shim(fs: FileSystem, variables: Mapping[str, str], python: str, cwd: str) -> str | None:
    root, is_shim, name = python.rpartition("/shims/")
    if not is_shim:
        return None
    parts = cwd.split("/")
    files = [*("/".join(parts[:end]) + "/.python-version" for end in range(len(parts), 0, -1)), f"{root}/version"]
    wanted = variables.get("PYENV_VERSION", "").replace(":", " ") or next(filter(None, map(fs.text, files)), "")
    for version in wanted.split():
        found = [*fs.glob(f"{root}/versions/{version}", f"bin/{name}")]
        found = found or sorted(fs.glob(f"{root}/versions", f"{version}.*/bin/{name}"), key=version_key)
        if found:
            return found[-1]
    return next(filter(fs.is_file, (f"/usr/local/bin/{name}", f"/usr/bin/{name}", "/usr/bin/python3")), None)


def _version(fs: FileSystem, python: str, prefix: str, config: Mapping[str, str]) -> str:
    libraries = sorted(fs.glob(prefix, "lib*/python[23].*"), key=version_key, reverse=True)
    hints = [fs.realpath(python), config.get("version_info", ""), config.get("version", ""), *libraries]
    found = (re.search(r"[23]\.\d+", posixpath.basename(hint)) for hint in hints)
    if match := next(filter(None, found), None):
        return match[0]
    raise InputError(python, "not a Python interpreter")


def _site_folders(
    fs: FileSystem, variables: Mapping[str, str], prefix: str, version: str, config: Mapping[str, str]
) -> Iterator[str]:
    if config:
        yield from _sites_under(prefix, version)
        if config.get("include-system-site-packages", "").lower() != "true":
            return
        prefix = posixpath.dirname(config.get("home", "/usr/bin"))
    if not variables.get("PYTHONNOUSERSITE"):
        yield user_site(variables, version)
    if prefix == "/usr":
        yield from _sites_under("/usr/local", version)
    yield from _sites_under(prefix, version)
    yield f"{prefix}/lib/python{version[0]}/dist-packages"


def _sites_under(prefix: str, version: str) -> Iterator[str]:
    for folder in (f"lib/python{version}", f"lib64/python{version}", f"lib/python{version}t"):
        yield from (f"{prefix}/{folder}/site-packages", f"{prefix}/{folder}/dist-packages")


def _of_its_own_build(sites: list[str], version: str, python: str) -> list[str]:
    """An ordinary Python and a free-threaded one can share a prefix, each with its own packages."""
    own, other = f"/python{version}/", f"/python{version}t/"
    if re.search(r"\dtd?$", python):
        own, other = other, own
    return [site for site in sites if other not in site or site.replace(other, own) not in sites]


def _editable_folders(fs: FileSystem, site: str) -> Iterator[str]:
    for name in filter(is_path_file, fs.names(site)):
        if name.endswith(".pth"):
            lines = (line.strip() for line in fs.text(f"{site}/{name}").splitlines())
            yield from (posixpath.join(site, line) for line in lines if line and not line.startswith(("#", "import")))
        else:
            mapping = re.search(r"^MAPPING\b.*", fs.text(f"{site}/{name}"), re.M)
            yield from map(posixpath.dirname, re.findall(r": '(/[^']*)'", mapping[0] if mapping else ""))
