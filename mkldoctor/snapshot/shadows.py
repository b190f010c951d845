"""Packages of an environment that Python finds in another folder first."""

from __future__ import annotations

from collections.abc import Iterator

from mkldoctor.atlas.layouts import own_sites
from mkldoctor.snapshot.model import RecordedShadow
from mkldoctor.target import Target


def shadows(target: Target) -> Iterator[RecordedShadow]:
    if not (environment := target.environment):
        return
    own = own_sites(environment.prefix, environment.site_folders)
    for name, site, first in target.python_path.hidden():
        if site in own and first.folder not in own:
            if first.in_variable is None:
                yield RecordedShadow(name, first.folder, "user site")
            else:
                yield RecordedShadow(name, first.in_variable, "PYTHONPATH")
