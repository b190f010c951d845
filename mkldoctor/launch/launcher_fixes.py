"""Move a fix's variables from the user's shell into the launcher, and follow it again to see that they arrive."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.variables import SetVariable
from mkldoctor.discovery.describe import Describer
from mkldoctor.errors import InputError
from mkldoctor.finding import Evidence, Finding, Fix
from mkldoctor.formats.unknown_text import spelled_out
from mkldoctor.launch.edits import dead_entries, edited_text, edits_for, live_entries
from mkldoctor.launch.model import LOADER_VARIABLES, Followed, Launch
from mkldoctor.target import Target
from mkldoctor.text import listed


class LauncherFixes:
    def __init__(self, target: Target, launch: Launch, follow: Callable[[Target], Followed]) -> None:
        self._target = target
        self._launch = launch
        self._follow = follow
        self._describer = Describer(target)

    def adapted(self, finding: Finding) -> Finding:
        fixes = sorted(map(self._moved, finding.fixes), key=lambda fix: (fix.last_resort, not fix.actions))
        settings = [setting for name, setting in self._launch.settings.items() if name in LOADER_VARIABLES]
        places = (setting.span.place for setting in settings if setting.span.source.path)
        finding = replace(finding, fixes=tuple(fixes), locations=tuple(dict.fromkeys((*finding.locations, *places))))
        return finding.with_evidence(*map(Evidence, self._what_it_sets()))

    def _what_it_sets(self) -> Iterator[str]:
        launch = self._launch
        for name in filter(launch.settings.__contains__, LOADER_VARIABLES):
            if (value := launch.variables.get(name)) is None:
                yield f"{launch.settings[name].span.place} sets {name}, but the program does not inherit it"
                continue
            span, shells = launch.settings[name].span, self._target.variables.get(name)
            replaced = ", in place of the shell's value" if shells and shells not in value else ""
            yield f"{span.place if span.source.path else 'the command'} sets {name}={spelled_out(value)}{replaced}"
            if name == "LD_LIBRARY_PATH" and (dead := dead_entries(self._target.fs, launch)):
                yield f"there is no folder {listed(dead, conjunction='or')}"

    def _moved(self, fix: Fix) -> Fix:
        actions: list[Action] = []
        files: list[str] = []
        for action in fix.actions:
            if not isinstance(action, SetVariable) or self._belongs_in_the_shell(action):
                actions.append(action)
            elif edit := self._edit(action):
                files.append(edit[0])
                actions += edit[1]
            else:
                wish = f"unset {action.name}" if action.value is None else f"set {action.name}={action.value}"
                return fix.in_words(f": {wish} in the launcher, just before it starts {self._launch.program}")
        where = f", in {' and '.join(dict.fromkeys(files))}" if files else ""
        return fix._replace(actions=tuple(actions)).extended(where)

    def _belongs_in_the_shell(self, action: SetVariable) -> bool:
        """The bad value comes from there, or the launcher is not the user's to change; and the new one gets through."""
        launch, name = self._launch, action.name
        old, wanted = (set((value or "").split(":")) for value in (self._target.variables.get(name), action.value))
        is_inherited = name in self._target.variables and name not in launch.settings and not old <= wanted
        is_own = launch.command and self._is_the_users(launch.command.span.source.path)
        return (is_inherited or not is_own) and self._arrives(action, self._target.with_variables({name: action.value}))

    def _is_the_users(self, path: str) -> bool:
        owner = Describer(self._target.in_environment_of([path])).package(path)
        return not owner and self._describer.setup.can_replace(path)

    def _edit(self, action: SetVariable) -> tuple[str, list[Action]] | None:
        for edit in edits_for(self._target.fs, self._launch, action.name, action.value):
            path = edit[0].span.source.path
            changed = self._target.with_files({path: os.fsencode(edited_text(edit))})
            if self._describer.setup.can_replace(path) and self._arrives(action, changed):
                return path, [replacement.action() for replacement in reversed(edit)]
        return None

    def _arrives(self, action: SetVariable, changed: Target) -> bool:
        try:
            launches = self._follow(changed).launches
        except InputError:
            return False
        values = [launch.variables.get(action.name) for launch in launches if launch.program == self._launch.program]
        if action.name != "LD_LIBRARY_PATH":
            return action.value in values
        return self._searched(action.value) in map(self._searched, values)

    def _searched(self, library_path: str | None) -> list[str]:
        launch = self._launch
        entries = live_entries(self._target.fs, launch, library_path)
        return list(dict.fromkeys(posixpath.normpath(posixpath.join(launch.cwd, entry)) for entry in entries))
