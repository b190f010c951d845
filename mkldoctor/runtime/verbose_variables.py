"""Switch verbose mode on for a job, and leave it as it is where the user has done so."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from mkldoctor.formats.verbose import VARIABLES_OF, LibraryKey
from mkldoctor.runtime.expectation import LIBRARIES
from mkldoctor.runtime.script_settings import Script

MKL_OUTPUT_FILE = "MKL_VERBOSE_OUTPUT_FILE"
_OFF = ("", "0", "none")
_LOGS_CALLS = re.compile(r"[1-9]\d*|(.*,)?(all|profile|profile_exec)(,.*)?")


def users_level(variables: Mapping[str, str], library: LibraryKey) -> str | None:
    """The value with which the user asked to see the library's lines."""
    return next((variables[name] for name in VARIABLES_OF[library] if variables.get(name, "") not in _OFF), None)


def logs_calls(value: str | None) -> bool:
    return bool(value and _LOGS_CALLS.fullmatch(value))


def asked_for(variables: Mapping[str, str]) -> set[LibraryKey]:
    """The libraries whose lines the user wants to see."""
    return {library for library in LIBRARIES if users_level(variables, library)}


def asked_for_by(scripts: Iterable[Script]) -> set[LibraryKey]:
    """The libraries that the job makes verbose itself, as in `MKL_VERBOSE=1 ./app | grep GEMM`."""
    text = "\n".join(line for script in scripts for _, line in script.lines)
    assigned = re.findall(r"""\b([A-Z]+_VERBOSE)(?:['"]\]? ?[=:,] ?|=)['"]?(?:[1-9]|all|profile)""", text)
    return {library for library in LIBRARIES if set(assigned) & set(VARIABLES_OF[library])}


def verbose_switches(variables: Mapping[str, str], libraries: Iterable[LibraryKey] = LIBRARIES) -> dict[str, str]:
    """The variables to set, so that every generation of these libraries logs its calls."""
    return {
        name: users_level(variables, library) or "1"
        for library in libraries
        for name in VARIABLES_OF[library]
        if variables.get(name, "") in _OFF
    }
