"""Run a child that cannot outlive us, and the scripts that run inside the target's Python."""

from __future__ import annotations

import glob
import os
import pkgutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from mkldoctor.cleanup import owned, temporary_file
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
    command: Sequence[str],
    variables: Mapping[str, str],
    seconds: float,
    *,
    keep: Sequence[int] = (),
    kept_output: int = KEPT_OUTPUT,
) -> ChildResult:
    """Standard output and error go to a file, since a grandchild could hold a pipe open for ever."""
    with temporary_file() as output:
        with started(command, variables, output, keep=keep) as child:
            try:
                status: int | None = child.wait(seconds)
            except subprocess.TimeoutExpired:
                status = None
        return ChildResult(status, _tail(output, kept_output))


def started(
    command: Sequence[str],
    variables: Mapping[str, str],
    output: IO[bytes],
    *,
    stdin: int = subprocess.DEVNULL,
    keep: Sequence[int] = (),
) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """A child in a session of its own, which is killed with its descendants at the end of the block."""

    def start() -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                command, env=variables, stdin=stdin, stdout=output, stderr=output, pass_fds=keep, start_new_session=True
            )
        except OSError as error:
            raise InputError(command[0], f"cannot be started: {reason_of(error)}") from None

    return owned(start, _kill)


def _kill(child: subprocess.Popen[bytes]) -> None:
    living = with_descendants(child.pid) if child.returncode is None else []
    with suppress(OSError):
        os.killpg(child.pid, signal.SIGKILL)
    for pid in living:  # some may have left the group
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)
    child.communicate()
    for pid in living:  # Intel's and LLVM's OpenMP remove this only when they end in order
        with suppress(OSError):
            os.unlink(f"/dev/shm/__KMP_REGISTERED_LIB_{pid}_{os.getuid()}")


def with_descendants(pid: int) -> list[int]:
    pids = [pid]
    for parent in pids:
        for listing in glob.glob(f"/proc/{parent}/task/*/children"):
            with suppress(OSError):
                pids += map(int, Path(listing).read_bytes().split())
    return pids


def probe_source(name: str) -> str:
    """A script of `mkldoctor/probes`, for `python -c`. As text, so that it also works from a zipapp."""
    return (pkgutil.get_data("mkldoctor.probes", f"{name}.py") or b"").decode()


def _tail(file: IO[bytes], size: int) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - size))
    return file.read().decode(errors="replace")
