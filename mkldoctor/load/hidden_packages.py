"""Installed packages that Python never gets to, because it finds another copy first."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.discovery.files import FileListing
from mkldoctor.finding import Unknown
from mkldoctor.target import Target


def without_hidden(target: Target, files: Sequence[str]) -> FileListing:
    """A checkout with no binary that hides a copy with some may well be unable to do without them."""
    kept, unknown = list(files), []
    for hidden, first in target.python_path.hidden():
        name = hidden.rpartition("/")[2]
        folder = f"{first.folder}/{name}"
        is_built = any(file.startswith(f"{hidden}/") for file in files)
        if is_built and first.in_variable is not None and not any(file.startswith(f"{folder}/") for file in files):
            reason = f"it is not built, and hides a copy that is; `check --import {name}` tells if it works"
            unknown.append(Unknown(folder, reason))
        kept = [file for file in kept if not file.startswith((f"{hidden}/", f"{hidden}.libs/"))]
    return FileListing(kept, unknown)
