"""Packages of an environment that Python finds in another folder first."""

from __future__ import annotations

from collections.abc import Iterator

from mkldoctor.atlas.layouts import own_sites
from mkldoctor.snapshot.model import RecordedShadow
from mkldoctor.snapshot.variables import entries_of
from mkldoctor.target import Target


def shadows(target: Target) -> Iterator[RecordedShadow]:
    if not (environment := target.environment):
        return
    fs, sites = target.fs, environment.site_folders
    own = own_sites(environment.prefix, sites)
    if not own:
        return
    on_python_path = entries_of("PYTHONPATH", target.variables.get("PYTHONPATH", ""))
    ahead = dict.fromkeys(on_python_path, "PYTHONPATH") | dict.fromkeys(sites[: sites.index(own[0])], "user site")
    installed = {name for site in own for name in fs.names(site)} if ahead else set()
    for entry, found_through in ahead.items():
        folder = target.absolute(entry)
        if fs.resolved(folder) not in map(fs.resolved, own):
            names = sorted(installed.intersection(fs.names(folder)))
            packages = [name for name in names if fs.is_file(f"{folder}/{name}/__init__.py")]
            installed.difference_update(packages)
            yield from (RecordedShadow(name, entry, found_through) for name in packages)
