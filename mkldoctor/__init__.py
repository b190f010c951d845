"""Find out why Intel MKL, oneDNN or OpenMP breaks a build, an import or a benchmark on Linux."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from mkldoctor.version import __version__ as __version__

if TYPE_CHECKING:
    from mkldoctor.commands.check import check
    from mkldoctor.commands.diff import diff
    from mkldoctor.commands.explain import explain
    from mkldoctor.commands.in_process_api import Trace, loaded, trace
    from mkldoctor.commands.snapshot import take_snapshot
    from mkldoctor.errors import InputError
    from mkldoctor.finding import Finding, Fix, Report

__all__ = [
    "Finding",
    "Fix",
    "InputError",
    "Report",
    "Trace",
    "check",
    "diff",
    "explain",
    "loaded",
    "take_snapshot",
    "trace",
]

# Imported on first use, because start-up is most of what a quick command costs.
_HOMES = {
    "check": "commands.check",
    "diff": "commands.diff",
    "explain": "commands.explain",
    "loaded": "commands.in_process_api",
    "take_snapshot": "commands.snapshot",
    "trace": "commands.in_process_api",
    "Trace": "commands.in_process_api",
    "Finding": "finding",
    "Fix": "finding",
    "InputError": "errors",
    "Report": "finding",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
