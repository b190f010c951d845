"""A pyproject.toml that no tool locks. As with `pip install .`, its dependencies join the current environment."""

from __future__ import annotations

import re
from functools import cached_property

from mkldoctor.actions.base import Action
from mkldoctor.actions.files import ReplaceText
from mkldoctor.actions.packages import Install
from mkldoctor.formats.bounds import Bound
from mkldoctor.formats.requirements import InstallRequest, Place
from mkldoctor.formats.toml import table_at
from mkldoctor.install.destination import Destination
from mkldoctor.install.project_files import read_text, read_toml, well_formed
from mkldoctor.install.projects.source import Change, InstallSource, Invocation, StagedEnvironment, with_requirements
from mkldoctor.install.temporary_folder import Scratch
from mkldoctor.install.tool_runs import ResolutionError
from mkldoctor.location import Location
from mkldoctor.target.packages import canonical


class PlainManifest(InstallSource):
    def __init__(self, path: str, invocation: Invocation) -> None:
        super().__init__(path, invocation)
        self.manifest = path
        self._project = table_at(read_toml(path), "project")

    @property
    def description(self) -> str:
        return f"is judged with the dependencies of {self.path}"

    def stage(self, scratch: Scratch, change: Change | None = None) -> StagedEnvironment:
        request = InstallRequest(self.invocation.variables)
        with well_formed(self.path):
            if not self._project or "dependencies" in self._project.get("dynamic", ()):
                raise ResolutionError("only a build can tell its dependencies", needs_a_build=True)
            for requirement in self._project.get("dependencies", ()):
                request.add_line(" ".join(requirement.split()), Place(self.path, self._line_of(requirement) or 1))
        request = with_requirements(request, change.pypi if change else {}, self.path)
        staged = self.with_wheels(request, Destination(self.invocation.host), scratch)
        staged.plan.add_own_code(self.folder)
        return staged

    def recording(self, install: Install) -> list[Action]:
        if install.installer.registry != "pypi":
            return []
        edits = [self._asking_for(*pair) for pair in install.requirements.items()]
        return list(filter(None, edits)) if all(edits) else []

    def _asking_for(self, name: str, requirement: str) -> ReplaceText | None:
        for declared in self._project.get("dependencies", ()):
            if (bound := Bound.parse(declared)) and canonical(bound.name) == name:
                line = self._line_of(declared)
                return ReplaceText(Location(self.path, line), declared.partition(";")[0], requirement) if line else None
        start = next(iter(self._array), None)
        return ReplaceText(Location(self.path, start), "[", f'["{requirement}", ') if start else None

    def _line_of(self, requirement: str) -> int | None:
        literal = re.compile(f"[\"']{re.escape(requirement.partition(';')[0])}[\"';]")
        return next((number for number, line in self._array.items() if literal.search(line)), None)

    @cached_property
    def _array(self) -> dict[int, str]:
        """The lines of `[project]` from the start of `dependencies`, by number."""
        lines: dict[int, str] = {}
        table = ""
        for number, line in enumerate(read_text(self.path).split("\n"), 1):
            if header := re.match(r"\s*\[+([\w. -]+)\]", line):
                table = header[1].strip()
            elif table == "project" and (lines or re.match(r"\s*dependencies\s*=\s*\[", line)):
                lines[number] = line.partition("#")[0]
        return lines
