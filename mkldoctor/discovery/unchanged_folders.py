"""The folders of large wheels that need no listing, which is the dearest thing to ask of a network file system.

A module that was built in place, or a library that was copied in, is in no `RECORD`. So a folder is taken from the
record only if that names no library in it, and nothing has happened to the folder since the record was written.
"""

from __future__ import annotations

import os
from collections import Counter
from contextlib import suppress

from mkldoctor.fs import FileSystem
from mkldoctor.fs.filesystem import Entry
from mkldoctor.target.packages import WheelPackage

_FEWEST_FOLDERS = 20  # a smaller package costs little to list


class UnchangedFolders:
    def __init__(self, fs: FileSystem, wheels: list[WheelPackage]) -> None:
        self._fs = fs
        self._recorded: dict[str, tuple[set[str], os.stat_result]] = {}
        trees = {wheel: _tree(wheel) for wheel in wheels}
        owners = Counter(folder for tree in trees.values() for folder in tree)
        for wheel, tree in trees.items():
            if len(tree) >= _FEWEST_FOLDERS:
                with suppress(OSError):
                    written = fs.stat(f"{wheel.folder}/RECORD")
                    with_libraries = {path.rpartition("/")[0] for path in wheel.libraries}
                    for folder in tree.keys() - with_libraries:
                        if owners[folder] == 1 and folder.rpartition("/")[0] in tree:
                            self._recorded[folder] = tree[folder], written

    def subfolders(self, folder: str) -> list[Entry] | None:
        """None if the folder has to be listed."""
        if folder not in self._recorded:
            return None
        names, written = self._recorded[folder]
        try:
            status = self._fs.stat(folder)
        except OSError:
            return None
        # An archive or an overlay gives no times, and a reproducible image the same to all.
        if 0 < status.st_mtime < written.st_mtime and status.st_ctime < written.st_ctime:
            return [Entry(name, is_dir=True, is_link=False) for name in names]
        return None


def _tree(wheel: WheelPackage) -> dict[str, set[str]]:
    """Each folder that it installed under site-packages, with the names of its subfolders."""
    site = wheel.folder.rpartition("/")[0]
    tree: dict[str, set[str]] = {}
    folders = {row.rpartition("/")[0] for row in wheel.listing.split("\n")}
    for recorded in (folder.lstrip('"') for folder in folders if folder and not folder.startswith(("..", "/"))):
        tree.setdefault(f"{site}/{recorded}", set())
        folder, _, name = recorded.rpartition("/")
        while folder and name not in (subfolders := tree.setdefault(f"{site}/{folder}", set())):
            subfolders.add(name)
            folder, _, name = folder.rpartition("/")
    return tree
