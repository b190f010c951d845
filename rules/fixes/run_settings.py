"""Change a setting where it was made: in the shell, in a script, or in the command."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.actions import Action, Run
from mkldoctor.finding import Fix, fix
from mkldoctor.runtime.run_context import RunContext, RunSetting
from mkldoctor.text import command_line, listed


def origin(setting: RunSetting) -> str:
    if setting.line:
        return f"{setting.line} sets {setting}"
    return f"{setting} is set {'in the environment' if setting.inherited else 'by the program or its command line'}"


def change(
    context: RunContext, summary: str, settings: Sequence[RunSetting], value: str, *, unset: bool = False
) -> Fix:
    """Give them `value`; with `unset`, those from the shell are removed instead, which has the same effect."""
    actions: list[Action] = []
    for setting in settings:
        if setting.line:
            name = setting.name.rpartition(".")[2]
            new = "True" if setting.value == "False" else value
            edit = rf"{setting.line.line}s/({name}\W+){setting.value}/\1{new}/"
            actions.append(Run(command_line(["sed", "-i", "-E", edit, setting.line.path])))
        elif setting.inherited:
            actions.append(context.setup.export(setting.name, None if unset else value))
    if out_of_reach := [str(setting) for setting in settings if not (setting.line or setting.inherited)]:
        summary += f": take {listed(out_of_reach)} out of the program or its command line"
    return fix(summary, *actions)
