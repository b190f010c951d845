"""Import modules for real in a child, and turn what it opened into a process for the model."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.child import ChildResult, probe_source, run_child
from mkldoctor.cleanup import temporary_file
from mkldoctor.errors import InputError
from mkldoctor.formats.credentials import last_lines
from mkldoctor.formats.proc import parse_maps
from mkldoctor.load.facts import FailedImport
from mkldoctor.load.roots import Opening, Root
from mkldoctor.target import Target

_RTLD_NOW, _RTLD_GLOBAL = 0x2, 0x100
_MODULE = re.compile(r"[^\W\d]\w*(\.\w+)*")


class ImportResult(NamedTuple):
    root: Root
    mapped: list[str]
    failure: FailedImport | None
    output: str


def import_for_real(target: Target, modules: Sequence[str], seconds: float) -> ImportResult:
    python = target.environment.python if target.environment else None
    if not python:
        raise InputError("--import", "there is no Python to import with; name one with --python")
    if wrong := next((module for module in modules if not _MODULE.fullmatch(module)), None):
        raise InputError(wrong, "not a module name")
    with temporary_file() as log:
        command = [python, "-B", "-c", probe_source("imports"), str(log.fileno()), *modules]
        result = run_child(command, target.variables, seconds, keep=[log.fileno()])
        log.seek(0)
        events = [json.loads(line) for line in log if line.endswith(b"]\n")]
    maps, variables = next((event[1:] for event in reversed(events) if event[0] == "state"), ("", {}))
    changed = {name: value for name, value in variables.items() if target.variables.get(name) != value}
    failure = None if ["done"] in events else _failure(python, modules, events, result)
    openings = _openings(events, result.output if failure else None)
    root = Root("", openings[-1].path if openings else python, python, openings, named=True, variables=changed)
    mapped = [file.path for file in parse_maps(os.fsdecode(maps.encode("latin-1")))]
    return ImportResult(root.importing(", ".join(modules)), mapped, failure, result.output)


def _openings(events: list[list[Any]], failure_output: str | None) -> tuple[Opening, ...]:
    """Those that worked, and the one that ended the import. A refusal that Python got over is left out."""
    openings: list[Opening | None] = []
    unfinished: list[int] = []
    fatal = None
    for kind, *details in events:
        if kind == "opening":
            path, flags, through_ctypes = details
            unfinished.append(len(openings))
            openings.append(path and Opening(path, bool(flags & _RTLD_GLOBAL), not flags & _RTLD_NOW, through_ctypes))
        elif kind in ("opened", "refused") and unfinished:
            position = unfinished.pop()
            opening, openings[position] = openings[position], None
            if opening and kind == "opened":
                openings[position] = opening._replace(proven=True)
            elif failure_output and details and details[0] in failure_output:
                fatal = opening
    return tuple(filter(None, (*openings, fatal)))


def _failure(python: str, modules: Sequence[str], events: list[list[Any]], result: ChildResult) -> FailedImport:
    module = next((event[1] for event in reversed(events) if event[0] == "importing"), modules[0])
    raised = next((event[1:] for event in events if event[0] == "raised"), None)
    absent = re.fullmatch(r"No module named '?([\w.]+)'?", raised[1]) if raised else None
    if absent and (f"{module}.".startswith(f"{absent[1]}.") or module.endswith(f".{absent[1]}")):
        raise InputError(module, f"no such module in {python}")
    return FailedImport(
        module=module,
        outcome=f"raised {raised[0]}" if raised else result.outcome,
        last_lines=last_lines(result.output),
        command=Diagnostic((python, "-X", "faulthandler", "-c", f"import {', '.join(modules)}")),
        timed_out=result.status is None,
    )
