"""Import modules for real in a child, and turn what it opened into a process for the model."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from mkldoctor.actions.session_steps import Diagnostic
from mkldoctor.atlas.products import is_math_library, product_of
from mkldoctor.child import ChildResult, probe_source, run_child
from mkldoctor.cleanup import temporary_file
from mkldoctor.errors import InputError
from mkldoctor.formats.credentials import last_lines
from mkldoctor.formats.proc import parse_maps
from mkldoctor.load.by_name.undecided import with_own_search
from mkldoctor.load.facts import FailedImport
from mkldoctor.load.library_names import any_of, by_find_library, in_environment, library_of, plain
from mkldoctor.load.roots import Opening, Root
from mkldoctor.target import Target

_RTLD_NOW, _RTLD_GLOBAL = 0x2, 0x100
_MODULE = re.compile(r"[^\W\d]\w*(\.\w+)*")
_LACK_OF_A_HANDLE = (
    *("UnboundLocalError", "NameError", "AttributeError", "TypeError"),  # it is used all the same
    *("ImportError", "OSError", "RuntimeError", "AssertionError", "Exception", "SystemExit"),  # it is tested
)


class Refusal(NamedTuple):
    opening: Opening
    message: str | None  # the loader's; None where `find_library` found nothing
    is_replaced: bool = False  # the same file went on to open another library

    @property
    def is_math(self) -> bool:
        return is_math_library(plain(self.opening.path))

    def is_beside(self, files: Sequence[str]) -> bool:
        return "/" in self.opening.path and os.path.dirname(self.opening.path) in map(os.path.dirname, files)


class ImportResult(NamedTuple):
    root: Root
    mapped: list[str]
    failure: FailedImport | None
    output: str
    raised_in: str | None  # the Python file
    refused: list[str]  # what it tried in vain: math libraries, and files beside those of the traceback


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
    error, message, files = next((event[1:] for event in events if event[0] == "raised"), ("", "", []))
    opened, refusals = _openings(events)
    fatal = _fatal(refusals, result.output, error, message, files) if failure else []
    # A search of the package's own can cure only what is not in the environment yet.
    openings = (*opened, *(one if in_environment(one.names, target) else with_own_search(one, target) for one in fatal))
    raised_in = next((file for file in reversed(files) if file.endswith(".py")), None)
    suspects = (refusal for refusal in refusals if refusal.is_math or refusal.is_beside(files))
    refused = list(dict.fromkeys(plain(refusal.opening.path) for refusal in suspects))
    root = Root("", openings[-1].path if openings else python, python, openings, named=True, variables=changed)
    mapped = [file.path for file in parse_maps(os.fsdecode(maps.encode("latin-1")))]
    return ImportResult(root.importing(", ".join(modules)), mapped, failure, result.output, raised_in, refused)


def _openings(events: list[list[Any]]) -> tuple[list[Opening], list[Refusal]]:
    """Those that worked or never ended, and those that were refused."""
    openings: list[Opening | None] = []
    unfinished: list[int] = []
    refusals: list[Refusal] = []
    for kind, *details in events:
        if kind == "opening":
            has_started_mkl, path, flags, opener = details
            unfinished.append(len(openings))
            is_global, lazy = bool(flags & _RTLD_GLOBAL), not flags & _RTLD_NOW
            new = Opening(path, is_global, lazy, bool(opener), opener=opener, after_mkl_started=has_started_mkl)
            openings.append(new if path else None)
        elif kind == "not found":
            name, opener = details
            refusals.append(Refusal(Opening(by_find_library(name), through_ctypes=True, opener=opener), None))
        elif kind in ("opened", "refused") and unfinished:
            position = unfinished.pop()
            opening, openings[position] = openings[position], None
            if opening and kind == "opened":
                openings[position] = opening._replace(proven=True)
                if opening.opener:  # the search for this library has ended well
                    refusals = [refusal for refusal in refusals if library_of(refusal.opening) != library_of(opening)]
                    refusals = [
                        refusal._replace(is_replaced=True) if refusal.opening.opener == opening.opener else refusal
                        for refusal in refusals
                    ]
            elif opening:
                refusals.append(Refusal(opening, details[0]))
    return list(filter(None, openings)), refusals


def _fatal(refusals: list[Refusal], output: str, error: str, message: str, files: list[str]) -> list[Opening]:
    """The opening that ended the import, under every name that was tried. One that Python got over is left out."""

    def is_blamed(refusal: Refusal) -> bool:
        if refusal.message and refusal.message in output:
            return True
        product = product_of(plain(refusal.opening.path))
        if not product:
            return False
        is_named = re.search(rf"(?<![\w/]){re.escape(product.title)}(?![\w/])", message, re.I)
        has_raised = refusal.opening.opener in files[-1:]
        is_spelled_out = re.search(rf"\b(lib)?{re.escape(library_of(refusal.opening)[3:])}\b", message)
        return bool((is_named and has_raised) or (is_spelled_out and refusal.opening.opener in files))

    last = next((refusal.opening for refusal in reversed(refusals) if is_blamed(refusal)), None)
    last = last or _swallowed(refusals, error, files)
    if not (last and last.opener):
        return [last] if last else []
    return [any_of([refusal.opening for refusal in refusals if library_of(refusal.opening) == library_of(last)])]


def _swallowed(refusals: list[Refusal], error: str, files: list[str]) -> Opening | None:
    """A math library that a package went on without, only to fail as code does that lacks its handle."""
    if error not in _LACK_OF_A_HANDLE or not files:
        return None
    folder = f"{os.path.dirname(files[-1])}/"
    openings = (refusal.opening for refusal in reversed(refusals) if refusal.is_math and not refusal.is_replaced)
    return next((one for one in openings if one.opener and _are_related(one.opener, folder)), None)


def _are_related(file: str, folder: str) -> bool:
    return file.startswith(folder) or folder.startswith(f"{os.path.dirname(file)}/")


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
