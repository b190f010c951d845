"""Start and end the process that traces a job.

It is a process of its own, so that the job's parent waits for it as usual, and so that nothing that happens to
mkldoctor can leave the job stopped: when a tracer ends, the kernel releases all that it traced.
"""

from __future__ import annotations

import mmap
import os
import pickle
import shutil
import signal
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, NoReturn

from mkldoctor.errors import reason_of
from mkldoctor.runtime.crashes.capture import CrashRecord
from mkldoctor.runtime.hangs.sampling import ProcessSamples, sample_processes
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.tracing.event_loop import (
    FINISH,
    FOLLOWED,
    EventLoop,
    Interruption,
    LogCutShort,
    TraceRecord,
    Untraced,
)
from mkldoctor.runtime.tracing.exemptions import Exemption, is_privileged

_SECONDS_TO_FINISH = 2.0
_ROOM_FOR_RECORDS = 1 << 25  # it takes memory only as it is written


class JobTrace(NamedTuple):
    crashes: tuple[CrashRecord, ...] = ()
    untraced: tuple[Untraced, ...] = ()
    samples: tuple[ProcessSamples, ...] = ()  # the job when its time ran out, or at the last Ctrl-C or SIGTERM
    is_log_cut_short: bool = False


class Tracer:
    """Make it before the command starts, and call `admit` between the command's fork and its exec.

    `own_log` is the file to which we make the job write.
    """

    def __init__(self, program: str, own_log: str | None) -> None:
        self.pid: int | None = None
        self._trace = JobTrace()
        try:
            if reason := _reason_not_to_trace(program):
                self._trace = JobTrace(untraced=(Untraced(program, reason),))
            else:
                self._start(program, own_log)
        except OSError as error:
            self._trace = JobTrace(untraced=(Untraced(program, f"no tracer could be started: {reason_of(error)}"),))

    def admit(self) -> None:
        """In the command's process: wait until it is traced, or until that has been refused."""
        if self.pid:
            ptrace.allow_tracer(self.pid)
            with suppress(OSError):
                self._line.send(b"%d" % os.getpid(), socket.MSG_NOSIGNAL)
                self._line.recv(1)

    def finish(self) -> JobTrace:
        """Release whatever still runs. It may be called again."""
        if self.pid:
            self._line.close()
            _end(self.pid)
            self.pid = None
            with self._records as file:
                records = list(_read_records(file))
            interruptions = [record.processes for record in records if isinstance(record, Interruption)]
            self._trace = JobTrace(
                crashes=tuple(record for record in records if isinstance(record, CrashRecord)),
                untraced=tuple(dict.fromkeys(record for record in records if isinstance(record, Untraced))),
                samples=tuple(interruptions[-1] if interruptions else ()),
                is_log_cut_short=any(isinstance(record, LogCutShort) for record in records),
            )
        return self._trace

    def examine(self, pids: Iterable[int]) -> None:
        """Finish, and see where the threads of these processes are."""
        self._trace = self.finish()._replace(samples=tuple(sample_processes(pids)))

    def _start(self, program: str, own_log: str | None) -> None:
        self._records = mmap.mmap(-1, _ROOM_FOR_RECORDS)  # no file, so that `ulimit -f` does not apply
        self._line, far_end = socket.socketpair()
        with far_end:
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # the tracer keeps it so
            try:
                self.pid = os.fork() or _serve(program, own_log, far_end, self._records)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def tracing(program: str, own_log: str | None = None) -> Iterator[Tracer]:
    tracer = Tracer(program, own_log)
    try:
        yield tracer
    finally:
        tracer.finish()


def _reason_not_to_trace(program: str) -> str | None:
    if not ptrace.IS_SUPPORTED:
        return "programs are traced only on x86-64"
    return Exemption.PRIVILEGED.value if is_privileged(shutil.which(program) or program) else None


def _serve(program: str, own_log: str | None, line: socket.socket, records: mmap.mmap) -> NoReturn:
    def record(entry: TraceRecord) -> None:
        with suppress(ValueError):  # it is full
            records.write(pickle.dumps(entry))

    try:
        os.setsid()  # out of reach of the terminal and of signals to the job's group
        ptrace.signal_on_parents_death(FINISH)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        _close_all_but(line.fileno())
        command = int(line.recv(16))
        try:
            ptrace.seize(command, *FOLLOWED)
        except OSError as error:
            record(Untraced(program, f"ptrace is not allowed here ({reason_of(error)})"))
        line.close()
        EventLoop(command, own_log, record).run()
    except Exception as error:  # the job goes on without us
        record(Untraced(program, f"the tracer failed: {error!r}"))
    finally:
        os._exit(0)


def _close_all_but(kept: int) -> None:
    """A pipe that stayed open here would keep its reader waiting."""
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor != kept:
            with suppress(OSError):
                os.close(descriptor)


def _end(pid: int) -> None:
    deadline = time.monotonic() + _SECONDS_TO_FINISH
    with suppress(ChildProcessError):  # it has ended, and was waited for with other children
        while not os.waitpid(pid, os.WNOHANG)[0]:
            os.kill(pid, FINISH if time.monotonic() < deadline else signal.SIGKILL)
            time.sleep(0.001)


def _read_records(file: mmap.mmap) -> Iterator[TraceRecord]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(file)
