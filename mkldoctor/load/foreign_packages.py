"""Frameworks that `PYTHONPATH` brings from another release of Python."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.load.facts import ForeignPackages
from mkldoctor.load.roots import python_of_extension
from mkldoctor.target import Target


def foreign_packages(target: Target) -> Iterator[ForeignPackages]:
    """Python takes the first folder that has the package, and there passes over a module with another's tag."""
    if not (environment := target.environment):
        return
    fs, own = target.fs, environment.version.replace(".", "")
    unplaced = {name: framework.first_extension for name, framework in FRAMEWORKS.items() if framework.first_extension}
    for entry in filter(None, target.variables.get("PYTHONPATH", "").split(":")):
        folder, foreign = target.absolute(entry), {}
        for name in [name for name in unplaced if fs.is_file(f"{folder}/{name}/__init__.py")]:
            files = fs.glob(f"{folder}/{name}", unplaced.pop(name))
            if files and not {None, own} & {python_of_extension(posixpath.basename(file)) for file in files}:
                foreign[name] = files[0]
        if foreign:
            sites = environment.site_folders
            absent = [name for name in foreign if not any(fs.is_file(f"{site}/{name}/__init__.py") for site in sites)]
            file = next(iter(foreign.values()))
            tag = python_of_extension(posixpath.basename(file)) or ""
            yield ForeignPackages(
                entry, tuple(foreign), tuple(absent), file, f"{tag[:1]}.{tag[1:]}", environment.version
            )
