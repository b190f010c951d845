"""A model of the dynamic loader: which file each name resolves to, and which symbols stay unresolved."""

from mkldoctor.loader.outcomes import (
    ExecutableStack,
    Failure,
    Loaded,
    MissingVersions,
    NotFound,
    Route,
    Step,
    Unloadable,
    Unresolved,
)
from mkldoctor.loader.process import Loader, Process

__all__ = [
    "ExecutableStack",
    "Failure",
    "Loaded",
    "Loader",
    "MissingVersions",
    "NotFound",
    "Process",
    "Route",
    "Step",
    "Unloadable",
    "Unresolved",
]
