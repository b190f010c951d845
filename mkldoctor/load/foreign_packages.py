"""Numerical packages that `PYTHONPATH` brings from another release of Python."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from mkldoctor.atlas.frameworks import FIRST_EXTENSIONS
from mkldoctor.load.facts import ForeignCopy, ForeignPackages
from mkldoctor.load.roots import python_of_extension
from mkldoctor.target import Target


def foreign_packages(target: Target) -> Iterator[ForeignPackages]:
    """Python takes the first folder that has the package, and there passes over a module with another's tag."""
    environment = target.environment
    if not (environment and environment.version):
        return
    entries = target.variables.get("PYTHONPATH", "").split(":")  # an empty one is the working folder
    listed = {posixpath.normpath(target.absolute(entry)) for entry in entries}
    behind = [folder for folder in (*environment.site_folders, *environment.source_folders) if folder not in listed]
    copies, not_installed = [], []
    for module in FIRST_EXTENSIONS:
        foreign = []
        for entry in (*entries, *behind):
            if target.fs.is_file(f"{target.absolute(entry)}/{module}/__init__.py"):
                if entry in behind or not (copy := _foreign_copy(target, entry, module, environment.version)):
                    break
                foreign.append(copy)
        else:
            not_installed += [module] if foreign else []
        copies += foreign
    if copies:
        yield ForeignPackages(tuple(copies), tuple(not_installed), environment.version)


def _foreign_copy(target: Target, entry: str, module: str, python: str) -> ForeignCopy | None:
    files = target.fs.glob(f"{target.absolute(entry)}/{module}", FIRST_EXTENSIONS[module])
    tags = [python_of_extension(posixpath.basename(file)) for file in files]
    if not tags or not tags[0] or {None, python.replace(".", "")}.intersection(tags):
        return None
    return ForeignCopy(module, entry, files[0], f"{tags[0][:1]}.{tags[0][1:]}")
