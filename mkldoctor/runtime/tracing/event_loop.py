"""The tracing process: it passes every stop of the job on unchanged, and records the ones that tell something."""

from __future__ import annotations

import os
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.runtime.crashes.capture import CrashRecord, capture_crash
from mkldoctor.runtime.crashes.facts import CRASH_SIGNALS
from mkldoctor.runtime.crashes.faults import Fault, HandledFaults, fault_of
from mkldoctor.runtime.hangs.sampling import ProcessSamples, take_samples
from mkldoctor.runtime.proc_files import open_file
from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.interrupted_calls import CallRestarter
from mkldoctor.runtime.stacks.process_state import has_signal, thread_status
from mkldoctor.runtime.stacks.ptrace import TraceEvent
from mkldoctor.runtime.tracing.exemptions import Exemption, Exemptions, start_again

FOLLOWED = (TraceEvent.FORK, TraceEvent.VFORK, TraceEvent.CLONE, TraceEvent.EXEC)
FINISH = signal.SIGRTMAX  # no shell or scheduler sends this one
MAX_CRASHES = 50
_WRITE = 1  # the system call
_INTERRUPTING = (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP)
_SECONDS_BETWEEN_INTERRUPTIONS = 1.0  # one Ctrl-C reaches every process of the job
_SECONDS_TO_HOLD_A_SIGNAL = 0.3
_SIGNALS_FOR_FREE, _SIGNALS_PER_SECOND = 5000, 500


class Untraced(NamedTuple):
    program: str
    reason: str


class Interruption(NamedTuple):
    """The job as it was when a signal from outside was about to reach it."""

    processes: list[ProcessSamples]


class LogCutShort(NamedTuple):
    """A process could not write MKL's lines, since the job has limited the size of its files."""

    tid: int


TraceRecord = CrashRecord | Untraced | Interruption | LogCutShort


class EventLoop:
    def __init__(self, command: int, own_log: str | None, record: Callable[[TraceRecord], None]) -> None:
        self._command = command
        self._own_log = own_log and os.path.realpath(own_log)
        self._is_log_cut_short = False
        self._record = record
        self._started = time.monotonic()
        self._threads = {command}
        self._handled: dict[int, HandledFaults] = {}
        self._crashed: set[int] = set()
        self._signal_counts: Counter[int] = Counter()
        self._next_interruption = 0.0
        self._exemptions = Exemptions()
        self._restarter = CallRestarter()
        self._is_done = False

    def run(self) -> None:
        """Until nothing is traced any more, or FINISH comes. That and SIGCHLD must be blocked."""
        while not self._is_done:
            try:
                tid, status = os.waitpid(-1, ptrace.ALL_THREADS | os.WNOHANG)
            except ChildProcessError:
                return
            if not tid:
                self._is_done = signal.sigwait((signal.SIGCHLD, FINISH)) == FINISH
            elif os.WIFSTOPPED(status):
                self._threads.add(tid)
                with suppress(ProcessLookupError):  # it was killed meanwhile
                    self._on_stop(tid, status >> 16, os.WSTOPSIG(status))
            else:
                self._forget(tid)

    def _forget(self, tid: int) -> None:
        self._threads.discard(tid)
        self._handled.pop(tid, None)
        self._signal_counts.pop(tid, None)

    def _on_stop(self, tid: int, event: int, number: int) -> None:
        if event == TraceEvent.SIGNAL:
            self._on_signal(tid, number)
        elif event == TraceEvent.EXEC:
            self._on_exec(tid)
        elif event == TraceEvent.STOP and number != signal.SIGTRAP:
            ptrace.leave_stopped(tid)
        else:
            if event == TraceEvent.EXIT and tid in self._handled:
                with suppress(OSError):
                    self._on_exit(tid)
            ptrace.resume(tid)

    def _on_exec(self, pid: int) -> None:
        self._handled.pop(pid, None)
        exemption = None
        with suppress(OSError):
            exemption = self._exemptions.of_process(pid)
            if exemption == Exemption.PRIVILEGED:
                start_again(pid)
        if not exemption:
            ptrace.resume(pid)
        elif exemption == Exemption.DEBUGGER:  # it may attach to any process of the job, and our end frees them all
            self._note_untraced(pid, exemption)
            self._is_done = True
        else:
            self._release(pid, exemption)

    def _on_signal(self, tid: int, number: int) -> None:
        if number == signal.SIGXFSZ and self._was_writing_our_log(tid):  # alone, it would never have got this one
            if not self._is_log_cut_short:
                self._is_log_cut_short = True
                self._record(LogCutShort(tid))
            ptrace.resume(tid)
            return
        with suppress(OSError):  # whatever cannot be read, the signal is delivered
            if number in CRASH_SIGNALS:
                self._on_fault(tid, fault_of(tid))
            elif number in _INTERRUPTING:
                self._on_interruption(ptrace.signal_info(tid))
            self._restarter.restart(tid, number)
        if number != signal.SIGCHLD:
            self._signal_counts[tid] += 1
        if self._signal_counts[tid] > _SIGNALS_FOR_FREE + (time.monotonic() - self._started) * _SIGNALS_PER_SECOND:
            self._release(tid, Exemption.MANY_SIGNALS, number)
        else:
            ptrace.resume(tid, number)

    def _was_writing_our_log(self, tid: int) -> bool:
        registers = ptrace.registers_of(tid)
        return bool(self._own_log) and registers.orig_rax == _WRITE and open_file(tid, registers.rdi) == self._own_log

    def _on_fault(self, tid: int, fault: Fault) -> None:
        status, number = thread_status(tid), fault.info.number
        if has_signal(status, "SigCgt", number):
            self._handled.setdefault(tid, HandledFaults()).add(fault)
            ptrace.report_events(tid, *FOLLOWED, TraceEvent.EXIT)
        elif not has_signal(status, "SigIgn", number):
            # A handler that prints a backtrace and raises a signal, as Python's and gfortran's do, is looked through.
            original = self._handled[tid].unresolved(tid) if tid in self._handled else None
            self._on_crash(tid, original or fault)

    def _on_exit(self, tid: int) -> None:
        status = ptrace.event_message(tid)
        if status and os.WIFEXITED(status) and (fault := self._handled[tid].unresolved(tid)):
            self._on_crash(tid, fault, os.WEXITSTATUS(status))

    def _on_crash(self, tid: int, fault: Fault, handler_status: int | None = None) -> None:
        pid = int(thread_status(tid)["Tgid"])
        is_wanted = len(self._crashed) < MAX_CRASHES or pid == self._command
        if is_wanted and pid not in self._crashed:  # several threads of a process often fault at once
            self._crashed.add(pid)
            try:
                self._record(capture_crash(tid, fault, handler_status))
            except PermissionError:
                self._record(Untraced(thread_status(tid)["Name"], "it has closed its memory to other processes"))

    def _on_interruption(self, info: ptrace.SignalInfo) -> None:
        if info.sender not in self._threads and time.monotonic() >= self._next_interruption:
            self._record(Interruption(take_samples(self._processes(), rounds=1, seconds=_SECONDS_TO_HOLD_A_SIGNAL)))
            self._next_interruption = time.monotonic() + _SECONDS_BETWEEN_INTERRUPTIONS

    def _processes(self) -> list[int]:
        pids = set()
        for tid in self._threads:
            with suppress(OSError):
                pids.add(int(thread_status(tid)["Tgid"]))
        return sorted(pids)

    def _release(self, tid: int, exemption: Exemption, number: int = 0) -> None:
        self._note_untraced(tid, exemption)
        self._forget(tid)
        ptrace.detach(tid, number)

    def _note_untraced(self, tid: int, exemption: Exemption) -> None:
        with suppress(OSError):
            self._record(Untraced(thread_status(tid)["Name"], exemption.value))
