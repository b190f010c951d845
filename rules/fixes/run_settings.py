"""Change a setting where it was made: in the shell, in a script, or in the command."""

from __future__ import annotations

from collections.abc import Sequence

from mkldoctor.actions.base import Action
from mkldoctor.actions.files import ReplaceValue
from mkldoctor.finding import Fix, fix
from mkldoctor.runtime.run_context import RunContext, RunSetting
from mkldoctor.text import listed


def origin(setting: RunSetting) -> str:
    if setting.location:
        return f"{setting.location} sets {setting}"
    return f"{setting} is set {'in the environment' if setting.inherited else 'by the program or its command line'}"


def change(
    context: RunContext, summary: str, settings: Sequence[RunSetting], value: str, *, unset: bool = False
) -> Fix:
    """Give them `value`; with `unset`, those from the shell are removed instead, which has the same effect."""
    actions: list[Action] = []
    for setting in settings:
        if setting.location:
            name = setting.name.rpartition(".")[2]
            new = "True" if setting.value == "False" else value
            actions.append(ReplaceValue(setting.location, name, setting.value, new))
        elif setting.inherited:
            actions.append(context.setup.export(setting.name, None if unset else value))
    if out_of_reach := [str(setting) for setting in settings if not (setting.location or setting.inherited)]:
        summary += f": take {listed(out_of_reach)} out of the program or its command line"
    return fix(summary, *actions)
