"""Standard streams that are closed, full or no longer read."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

from mkldoctor.errors import reason_of

CANNOT_WRITE = 3  # the exit status


class _Lossy(io.FileIO):
    """Drops what cannot be written. For standard error, where there is nobody left to tell."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data) or 0
        except OSError:
            return len(data)


def prepare_streams() -> None:
    """Point closed streams at /dev/null, or the next file to be opened would take their place."""
    for descriptor in (0, 1, 2):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    if sys.stderr is None or sys.stderr is sys.__stderr__:
        encoding = sys.stderr.encoding if sys.stderr else None
        sys.stderr = io.TextIOWrapper(_Lossy(2, "w", closefd=False), encoding, "backslashreplace", write_through=True)
    if sys.stdout is None:
        print("mkldoctor: cannot write the report: standard output is closed", file=sys.stderr)
        sys.exit(CANNOT_WRITE)


def print_report(text: str) -> None:
    try:
        sys.stdout.buffer.write(text.encode() + b"\n")
        sys.stdout.flush()
    except OSError as error:
        give_up_on_output(error)


def give_up_on_output(error: OSError) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries again at exit, and complains
    if not isinstance(error, BrokenPipeError):  # then the reader has simply seen enough
        print(f"mkldoctor: cannot write the report: {reason_of(error)}", file=sys.stderr)
        sys.exit(CANNOT_WRITE)
