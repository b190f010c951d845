"""Editing requirements.txt and environment.yml. No entry changes its line, so several edits can follow each other."""

from __future__ import annotations

from mkldoctor.actions.base import FileChange
from mkldoctor.actions.files import ReplaceLine
from mkldoctor.atlas.installers import ListedPackage, PackageList
from mkldoctor.frozen import frozen
from mkldoctor.location import Location
from mkldoctor.text import command_line


@frozen
class AskFor(FileChange):
    """Change only the list, for an environment that is yet to be made from it."""

    listed: PackageList
    name: str
    requirement: str

    def commands(self) -> list[str]:
        return [ask_for(self.listed, self.name, self.requirement)]


def ask_for(listed: PackageList, name: str, requirement: str) -> str:
    if entry := listed.entry(name):
        return _replace(listed, entry, entry.before + requirement + entry.after)
    return command_line(["sed", "-i", f"{listed.last_line}a\\{listed.bullet}{requirement}", listed.path])


def leave_out(listed: PackageList, entry: ListedPackage) -> str:
    return _replace(listed, entry, None)


def _replace(listed: PackageList, entry: ListedPackage, text: str | None) -> str:
    (command,) = ReplaceLine(Location(listed.path, entry.line), text).commands()
    return command
