"""Run a child that cannot outlive us, and the scripts that run inside the target's Python."""

from __future__ import annotations

import os
import pkgutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from mkldoctor.errors import InputError, reason_of

KEPT_OUTPUT = 1 << 20  # the end of it, where the error is


class ChildResult(NamedTuple):
    status: int | None  # None if its time ran out; negative for a signal
    output: str

    @property
    def outcome(self) -> str:
        """Completes a sentence about the child."""
        if self.status is None:
            return "did not finish in time"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return f"exited with status {self.status}"


def run_child(
    command: Sequence[str], variables: Mapping[str, str], seconds: float, *, keep: Sequence[int] = ()
) -> ChildResult:
    """Standard output and error go to a file, since a grandchild could hold a pipe open for ever."""
    with tempfile.TemporaryFile() as output:
        try:
            child = subprocess.Popen(
                command, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                pass_fds=keep, start_new_session=True,
            )  # fmt: skip
        except OSError as error:
            raise InputError(command[0], f"cannot be started: {reason_of(error)}") from None
        try:
            status: int | None = child.wait(seconds)
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        return ChildResult(status, _tail(output))


def probe_source(name: str) -> str:
    """A script of `mkldoctor/probes`, for `python -c`. As text, so that it also works from a zipapp."""
    return (pkgutil.get_data("mkldoctor.probes", f"{name}.py") or b"").decode()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - KEPT_OUTPUT))
    return file.read().decode(errors="replace")
