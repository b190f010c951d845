"""Move a fix to where its variable is set. Changing it in the shell does nothing for a job that sets it itself."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.files import ReplaceLine, ReplaceValue
from mkldoctor.actions.variables import SetVariable
from mkldoctor.finding import Finding, Fix
from mkldoctor.location import Location
from mkldoctor.runtime.script_settings import Script
from mkldoctor.runtime.stacks.process_state import ProcessState

_PLAIN_VALUE = re.compile(r"[\w,]+")


class JobVariables:
    def __init__(self, shell: Mapping[str, str], scripts: Sequence[Script]) -> None:
        self._shell = shell
        self._scripts = scripts

    def at_the_source(self, finding: Finding, process: ProcessState) -> Finding:
        return replace(finding, fixes=tuple(self._moved(fix, process.variables) for fix in finding.fixes))

    def _moved(self, fix: Fix, variables: Mapping[str, str]) -> Fix:
        actions: list[Action] = []
        for action in fix.actions:
            if not (isinstance(action, SetVariable) and (old := variables.get(action.name))):
                actions.append(action)
            elif edit := self._edit(action, old):
                is_also_in_shell = action.value is None and action.name in self._shell
                actions += [edit, action] if is_also_in_shell else [edit]
            elif self._shell.get(action.name) == old:
                actions.append(action)
            else:
                wanted = "remove that" if action.value is None else f"make that {action.value}"
                return fix.in_words(f": the job itself sets {action.name}={old}, so {wanted}")
        return fix if tuple(actions) == fix.actions else fix._replace(actions=tuple(actions)).proven_by(None)

    def _edit(self, action: SetVariable, old: str) -> Action | None:
        if not (_PLAIN_VALUE.fullmatch(old) and _PLAIN_VALUE.fullmatch(action.value or old)):
            return None
        assignment = rf"""{action.name}(?:['"]\]\s*)?=\s*['"]?{old}\b['"]?"""
        for script in self._scripts:
            for number, line in script.lines if script.path else ():
                place = Location(script.path or "", number)
                if action.value is not None and re.search(rf"\b{assignment}", line):
                    return ReplaceValue(place, action.name, old, action.value)
                # An indented line may be all that its block has.
                if re.fullmatch(rf"""(?:export |os\.environ\[['"])?{assignment}\s*""", line):
                    return ReplaceLine(place, None)
        return None
