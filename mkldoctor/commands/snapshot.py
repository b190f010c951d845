"""`snapshot`: record this machine and environment."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from mkldoctor.report.redaction import json_without_secrets
from mkldoctor.snapshot.record import Inspection, host_name
from mkldoctor.snapshot.sources import inspect
from mkldoctor.snapshot.writing import output_path, write_snapshot
from mkldoctor.text import StrPath, path_text


def take_snapshot(
    output: StrPath | None = None,
    *,
    programs: Sequence[StrPath] = (),
    python: StrPath | None = None,
    root: StrPath | None = None,
    env: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """The JSON of a snapshot, which `diff` takes as it is. It is also written to `output`, in which `%h` is the host.

    The environment is the one that `check` would choose. Raises InputError for what cannot be read or written.
    """
    paths = [os.fspath(program) for program in programs]
    inspection = inspect(python=path_text(python), root=path_text(root), env=env, programs=paths, caller=sys.prefix)
    document = shareable(inspection)
    if output is not None:
        save(document, os.fspath(output))
    return document


def shareable(inspection: Inspection) -> dict[str, Any]:
    return json_without_secrets(inspection.document(), inspection.target.variables)


def save(document: dict[str, Any], pattern: str) -> str:
    """Returns the file's path."""
    path = output_path(pattern, host_name())
    write_snapshot(document, path)
    return path
