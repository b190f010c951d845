"""What an action would do to a target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from mkldoctor.actions.base import Action
from mkldoctor.actions.computed_variables import RemoveFromPath
from mkldoctor.actions.elf import EditElf
from mkldoctor.actions.packages import Install
from mkldoctor.actions.variables import SetVariable
from mkldoctor.target import Target
from mkldoctor.verify.install import installed


def applied(actions: Sequence[Action], target: Target) -> Target | None:
    """None if the model cannot tell what they would do."""
    changed: Target | None = target if actions else None
    for action in actions:
        changed = changed and _applied(action, changed)
    return changed


def _applied(action: Action, target: Target) -> Target | None:
    if isinstance(action, SetVariable):
        return target.with_variables({action.name: action.value})
    if isinstance(action, RemoveFromPath) and action.name == "PYTHONPATH":
        kept = (entry for entry in target.variables.get(action.name, "").split(":") if entry != action.entry)
        return target.with_variables({action.name: ":".join(kept)})
    if isinstance(action, EditElf):
        return _edited(action, target)
    return installed(action, target) if isinstance(action, Install) and not action.options else None


def _edited(edit: EditElf, target: Target) -> Target | None:
    if not (binary := target.binaries.get(edit.path)):
        return None
    renamed = dict(edit.replace)
    needed = (*edit.add, *(renamed.get(name, name) for name in binary.needed if name not in edit.remove))
    binary = replace(binary, needed=needed)
    if edit.search_path is not None:
        rpath, runpath = (edit.search_path, None) if edit.as_rpath else (None, edit.search_path)
        binary = replace(binary, rpath=rpath, runpath=runpath)
    if edit.clear_executable_stack:
        binary = replace(binary, needs_executable_stack=False)
    return target.with_files({}, {edit.path: binary})
