"""Run the user's command, with its input, output and signals passed through, and watch its processes."""

from __future__ import annotations

import math
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.child import ChildResult
from mkldoctor.errors import InputError, reason_of
from mkldoctor.runtime.kernel_listener import KernelListener
from mkldoctor.runtime.onednn_muting import mute_diverted
from mkldoctor.runtime.output_channels import OutputChannel
from mkldoctor.runtime.process_tree import ProcessSnapshot, ProcessTree
from mkldoctor.runtime.signal_relay import STOPPING, SignalRelay, relaying_signals
from mkldoctor.runtime.thread_budget.sampler import CrowdedMoment, ThreadSampler
from mkldoctor.runtime.tracing.tracer import JobTrace, Tracer, tracing
from mkldoctor.runtime.verbose_variables import MKL_OUTPUT_FILE
from mkldoctor.sections import Usage

STDOUT, STDERR = 1, 2
SECONDS_FOR_STRAGGLERS = 2.0
_SECONDS_UNTIL_STALLED = 1.0
_SECONDS_BEFORE_SUSPENDING = 0.2  # in which a full-screen program puts the terminal back
_SHORT_WAIT = 0.04


class Job(NamedTuple):
    command: Sequence[str]
    variables: Mapping[str, str]
    output: int = STDOUT  # the descriptor that gets its standard output
    timeout: float | None = None
    listener: KernelListener | None = None  # None if kernels are not counted


class SupervisedRun(NamedTuple):
    result: ChildResult  # its status is None if the time ran out
    usage: list[Usage]
    snapshots: list[ProcessSnapshot]
    crowding: CrowdedMoment | None
    trace: JobTrace
    stopped_by: int | None  # the user's signal, if that ended it
    left_running: bool
    is_output_stalled: bool  # nobody reads it, so a report would never get out


def supervise(job: Job) -> SupervisedRun:
    own_log = job.listener.switches.get(MKL_OUTPUT_FILE) if job.listener else None
    with relaying_signals() as signals, tracing(job.command[0], own_log) as tracer:
        return Supervisor(job, signals, tracer).run()


class Supervisor:
    """Making one starts the command."""

    def __init__(self, job: Job, signals: SignalRelay, tracer: Tracer) -> None:
        self._job = job
        self._signals = signals
        self._tracer = tracer
        self._channels = [
            OutputChannel(destination, job.listener.new_filter() if job.listener else None)
            for destination in _destinations(job.output)
        ]
        self._terminals = [channel.terminal for channel in self._channels if channel.terminal]
        self._mkl_log = job.listener.mkl_log if job.listener else None
        self._threads = ThreadSampler()
        muting = [mute_diverted] if job.listener and job.listener.mutes_onednn else []
        self._tree = ProcessTree({channel.name for channel in self._channels}, self._threads.sample, *muting)
        self._stopped_by: int | None = None
        self._suspend_at = math.inf
        self._child = self._start()

    def run(self) -> SupervisedRun:
        has_ended = self._wait_for_command()
        # A server that shuts down in order has run to its end.
        was_stopped = bool(self._stopped_by and self._child.returncode)
        if not has_ended:
            self._tree.look()
            self._tracer.examine(self._tree.pids)
        if was_stopped or not has_ended:
            self._end_job()
        else:
            self._stopped_by = None
            self._wait_for_stragglers()
        is_flushed = self._flush_output()
        if self._mkl_log:
            self._mkl_log.read_all()
        if is_flushed and self._channels[0].tail:
            _part_from_report(self._job.output, self._channels[0].tail)
        output = b"\n".join(channel.tail for channel in self._channels).decode(errors="replace")
        return SupervisedRun(
            result=ChildResult(self._child.returncode if has_ended else None, output),
            usage=self._job.listener.stats.usage() if self._job.listener else [],
            snapshots=self._tree.snapshots,
            crowding=self._threads.crowding,
            trace=self._tracer.finish(),
            stopped_by=self._stopped_by if has_ended or not is_flushed else None,
            left_running=has_ended and not was_stopped and any(channel.has_writers for channel in self._channels),
            is_output_stalled=not is_flushed,
        )

    def _start(self) -> subprocess.Popen[bytes]:
        job = self._job
        variables = {**job.variables, **(job.listener.switches if job.listener else {})}
        try:
            child = subprocess.Popen(
                job.command, env=variables, stdout=self._channels[0].inlet, stderr=self._channels[-1].inlet,
                close_fds=False, preexec_fn=self._before_exec,
            )  # fmt: skip
        except OSError as error:
            raise InputError(job.command[0], f"cannot be started: {reason_of(error)}") from None
        self._tree.adopt(child.pid)
        for channel in self._channels:
            channel.start()
        return child

    def _before_exec(self) -> None:
        self._tracer.admit()
        self._signals.restore()

    def _has_ended(self) -> bool:
        return self._child.poll() is not None

    def _wait_for_command(self) -> bool:
        """False if its time ran out."""
        deadline = time.monotonic() + (self._job.timeout or math.inf)
        while not self._has_ended():
            if time.monotonic() >= deadline:
                return False
            self._attend(deadline - time.monotonic())
        return True

    def _end_job(self) -> None:
        self._tree.kill()
        while not self._has_ended():
            self._signals.wait(_SHORT_WAIT)
        for terminal in self._terminals:
            terminal.restore()

    def _wait_for_stragglers(self) -> None:
        deadline = time.monotonic() + SECONDS_FOR_STRAGGLERS
        for channel in self._channels:
            while not channel.wait(_SHORT_WAIT) and time.monotonic() < deadline and not self._stopped_by:
                self._attend(0)

    def _flush_output(self) -> bool:
        """A slow reader is waited for, unless a signal has asked us to end. False if output was given up."""
        for channel in self._channels:
            channel.finish()
        for channel in self._channels:
            while not channel.wait(_SHORT_WAIT):
                self._attend(0)
                if self._stopped_by and channel.seconds_stalled > _SECONDS_UNTIL_STALLED:
                    return False
        return True

    def _attend(self, seconds: float) -> None:
        """Do what is due, then sleep for at most `seconds`, or until a signal comes or a child changes state."""
        seconds = min(seconds, self._tree.look_if_due())
        if self._mkl_log and (self._mkl_log.read_some() or self._mkl_log.must_be_drained):
            seconds = min(seconds, _SHORT_WAIT)
        for terminal in self._terminals:
            terminal.follow_modes()
            terminal.pass_keys(self._tree.pids)
            seconds = min(seconds, _SHORT_WAIT)
        if time.monotonic() >= self._suspend_at:
            self._suspend_at = math.inf
            self._signals.suspend()
        for number, group_got_it in self._signals.wait(seconds).items():
            self._on_signal(number, group_got_it)

    def _on_signal(self, number: int, group_got_it: bool) -> None:
        if number in STOPPING:
            self._stopped_by = number
            self._tree.look()  # while the newest processes still have their parents
        elif number == signal.SIGTSTP:
            self._suspend_at = time.monotonic() + _SECONDS_BEFORE_SUSPENDING
        elif number == signal.SIGCONT:
            self._suspend_at = math.inf
            for terminal in self._terminals:
                terminal.resume()
        elif number == signal.SIGWINCH and self._terminals:
            for terminal in self._terminals:
                terminal.follow_size()
            group_got_it = False  # the command may have asked for the size before it had followed
        if not self._has_ended():
            self._signals.pass_on(number, self._child.pid, group_got_it=group_got_it)


def _destinations(output: int) -> list[int]:
    """One for both streams where they end in one place, which keeps them in order."""
    return [output] if os.path.sameopenfile(output, STDERR) else [output, STDERR]


def _part_from_report(output: int, tail: bytes) -> None:
    if output == STDOUT:
        with suppress(OSError):
            os.write(output, b"\n" if tail.endswith(b"\n") else b"\n\n")
