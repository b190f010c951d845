"""The child that one contestant runs in. It is stopped between turns."""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import Any

from mkldoctor.bench.backends import Backend
from mkldoctor.child import KEPT_OUTPUT, ChildResult, probe_source, started
from mkldoctor.cleanup import temporary_file
from mkldoctor.formats.credentials import last_lines

_LONGEST_WAIT = 1e6  # seconds; `select` refuses infinity


class WorkerError(Exception):
    def __init__(self, outcome: str, output: str = "", *, timed_out: bool = False, unsupported: bool = False) -> None:
        super().__init__(outcome)
        self.outcome = outcome  # completes a sentence about the contestant
        self.last_lines = last_lines(output)
        self.timed_out = timed_out
        self.unsupported = unsupported


class Worker(ExitStack):
    """Closing it kills the child. `seconds` is the time allowed for each answer."""

    def __init__(self, backend: Backend, variables: Mapping[str, str], seconds: float) -> None:
        super().__init__()
        self._backend = backend
        self._variables = variables
        self._seconds = min(_LONGEST_WAIT, seconds)
        self._output_seen = 0

    @property
    def pid(self) -> int:
        return self._child.pid

    def start(self) -> dict[str, Any]:
        """Load the contestant, and return its version and its number of threads."""
        self._output = self.enter_context(temporary_file())
        reading, writing = os.pipe()
        self._answers = self.enter_context(open(reading, "rb"))  # noqa: SIM115
        command = [*self._backend.python, "-c", probe_source("bench"), str(writing)]
        try:
            child = started(command, self._variables, self._output, stdin=subprocess.PIPE, keep=[writing])
            self._child = self.enter_context(child)
        finally:
            os.close(writing)
        sources = [probe_source(f"bench_{part}") for part in ("operands", "process", self._backend.kind)]
        return dict(self.ask("start", sources, *self._backend.arguments))

    def ask(self, *request: object) -> Any:
        """Have a method of the probe's `Harness` run."""
        assert self._child.stdin
        self._signal(signal.SIGCONT)
        with suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
        answered = select.select([self._answers], [], [], self._seconds)[0]
        if not (line := self._answers.readline() if answered else b""):
            result = ChildResult(self._status(seconds=5 if answered else 0), self.new_output())
            raise WorkerError(result.outcome, result.output, timed_out=result.status is None)
        self._stop()
        status, value = json.loads(line)
        if status == "unsupported":
            raise WorkerError(value, unsupported=True)
        if status == "raised":
            raise WorkerError(f"raised {value}", self.new_output().strip().rpartition("\n")[2])
        return value

    def new_output(self) -> str:
        """What it has printed since the last look."""
        end = os.fstat(self._output.fileno()).st_size
        start, self._output_seen = max(self._output_seen, end - KEPT_OUTPUT), end
        return os.pread(self._output.fileno(), end - start, start).decode(errors="replace")

    def _status(self, seconds: float) -> int | None:
        try:
            return self._child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None

    def _stop(self) -> None:
        """Idle OpenMP and OpenBLAS threads spin, which would slow whoever is next."""
        self._signal(signal.SIGSTOP)
        with suppress(ChildProcessError):
            os.waitid(os.P_PID, self._child.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def _signal(self, number: int) -> None:
        with suppress(OSError):
            os.killpg(self._child.pid, number)
