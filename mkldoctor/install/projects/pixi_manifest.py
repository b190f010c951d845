"""Part a pixi manifest in two. pixi may install and build in order to lock anything but channels' packages."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from mkldoctor.formats.bounds import Bound
from mkldoctor.formats.toml import table_at
from mkldoctor.install.conda.archives import own_subdir
from mkldoctor.install.project_files import read_toml, well_formed

_CONDA_TABLES = ("dependencies", "host-dependencies", "build-dependencies")
_FOR_PYPI = ("pypi-dependencies", "pypi-options")


class PixiManifest:
    def __init__(self, path: str) -> None:
        self.path = path
        with well_formed(path):
            document = read_toml(path)
            self._pixi = _from_pyproject(document) if os.path.basename(path) == "pyproject.toml" else document
            self._pixi.setdefault("workspace", self._pixi.pop("project", {}))  # its older name
            self.pypi = list(self._requirement_lines(document))  # as in a requirements file
            specs = (item for holder in self._in_default() for item in table_at(holder, "dependencies").items())
            self.sources = [name for name, spec in specs if _is_built(spec)]

    def conda_only(self, requirements: Mapping[str, str]) -> dict[str, Any]:
        """With these requirements, by name, in place of its own."""
        manifest = deepcopy(self._pixi)
        manifest.pop("package", None)
        for key in ("preview", "readme", "license-file", *_FOR_PYPI):
            manifest["workspace"].pop(key, None)
        for holder in _holders(manifest):
            for key in _FOR_PYPI:
                holder.pop(key, None)
            for key in holder.keys() & _CONDA_TABLES:
                kept = ((name, spec) for name, spec in holder[key].items() if name not in requirements)
                holder[key] = {name: spec for name, spec in kept if not _is_built(spec)}
        here = manifest.setdefault("target", {}).setdefault(own_subdir(), {}).setdefault("dependencies", {})
        for bound in filter(None, map(Bound.parse, requirements.values())):
            here[bound.name] = {"version": bound.versions or "*", "build": bound.build or "*"}
        return manifest

    def _in_default(self) -> Iterator[Mapping[str, Any]]:
        """The tables that hold dependencies of the default environment on this platform."""
        entry = table_at(self._pixi, "environments").get("default", [])
        settings = entry if isinstance(entry, dict) else {"features": entry}
        features = [table_at(self._pixi, "feature", name) for name in settings.get("features", ())]
        for feature in features if settings.get("no-default-feature") else (self._pixi, *features):
            yield feature
            yield from (table_at(feature, "target", target) for target in ("unix", "linux", own_subdir()))

    def _requirement_lines(self, document: Mapping[str, Any]) -> Iterator[str]:
        if document is not self._pixi:
            yield from table_at(document, "project").get("dependencies", ())
        specs = {name: spec for at in self._in_default() for name, spec in table_at(at, "pypi-dependencies").items()}
        for name, spec in specs.items():
            yield from self._lines_for(name, {"version": spec} if isinstance(spec, str) else spec)
        for holder in (self._pixi["workspace"], *self._in_default()) if specs or document is not self._pixi else ():
            options = table_at(holder, "pypi-options")
            if "index-url" in options:
                yield f"--index-url {options['index-url']}"
            yield from (f"--extra-index-url {url}" for url in options.get("extra-index-urls", ()))
            yield from (f"--find-links {link.get('url') or link['path']}" for link in options.get("find-links", ()))

    def _lines_for(self, name: str, spec: Mapping[str, Any]) -> Iterator[str]:
        extras = f"[{','.join(spec['extras'])}]" if spec.get("extras") else ""
        if "index" in spec:
            yield f"--extra-index-url {spec['index']}"
        if "path" in spec:
            yield os.path.normpath(os.path.join(os.path.dirname(self.path), spec["path"])) + extras
        elif "git" in spec or "url" in spec:
            yield f"{name}{extras} @ {spec.get('url') or 'git+' + spec['git']}"
        else:
            version = spec.get("version", "*")
            yield name + extras + ("" if version == "*" else version)


def _from_pyproject(document: Mapping[str, Any]) -> dict[str, Any]:
    """pixi takes the name and the Python from `[project]`, and makes a feature of each extra and group."""
    project, pixi = table_at(document, "project"), deepcopy(dict(table_at(document, "tool", "pixi")))
    pixi.setdefault("workspace", pixi.pop("project", {})).setdefault("name", project.get("name", "project"))
    pixi.setdefault("dependencies", {}).setdefault("python", project.get("requires-python", "*"))
    for name in (*table_at(project, "optional-dependencies"), *table_at(document, "dependency-groups")):
        pixi.setdefault("feature", {}).setdefault(name, {})
    return pixi


def _holders(manifest: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for feature in (manifest, *table_at(manifest, "feature").values()):
        yield feature
        yield from table_at(feature, "target").values()


def _is_built(spec: object) -> bool:
    if not isinstance(spec, dict):
        return False
    place = spec.get("path") or spec.get("git") or spec.get("url")
    return bool(place) and not str(place).endswith((".conda", ".tar.bz2"))
