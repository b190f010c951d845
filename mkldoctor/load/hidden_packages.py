"""Packages that Python never gets to, because it finds another copy first."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.discovery.files import FileListing
from mkldoctor.finding import Unknown
from mkldoctor.target import Target


def without_hidden(target: Target, files: Sequence[str]) -> FileListing:
    """The files but for theirs. A checkout with no binary that hides a copy with some may be unable to do without."""
    packages = list(target.python_path.hidden())
    folders = tuple(f"{package.folder}{suffix}/" for package in packages for suffix in ("", ".libs"))

    def is_built(folder: str) -> bool:
        return any(file.startswith(f"{folder}/") for file in files)

    reason = "it is not built, and hides a copy that is; `check --import {}` tells if it works"
    unknown = [
        Unknown(package.taken_instead, reason.format(package.name))
        for package in packages
        if package.first.in_variable is not None and is_built(package.folder) and not is_built(package.taken_instead)
    ]
    return FileListing([file for file in files if not file.startswith(folders)], unknown)
