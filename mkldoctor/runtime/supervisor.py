"""Run the user's command in verbose mode, with its input, output and signals passed through."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from mkldoctor.child import ChildResult
from mkldoctor.errors import InputError, reason_of
from mkldoctor.runtime.kernel_stats import KernelStats
from mkldoctor.runtime.output_channels import OutputChannel
from mkldoctor.runtime.process_tree import ProcessSnapshot, ProcessTree
from mkldoctor.runtime.verbose_filter import VerboseFilter, is_verbose, made_verbose
from mkldoctor.sections import Usage

STDOUT, STDERR = 1, 2
SECONDS_FOR_STRAGGLERS = 2.0
_PROMPT_SECONDS = 0.05
_STOPPING = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_RELAYED = {*_STOPPING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGWINCH}


class SupervisedRun(NamedTuple):
    result: ChildResult
    usage: list[Usage]
    snapshots: list[ProcessSnapshot]
    stopped_by: int | None  # the user's signal, if that ended it
    left_running: bool


def supervise(command: Sequence[str], variables: Mapping[str, str], output: int) -> SupervisedRun:
    """`output` is the descriptor that gets the command's standard output."""
    stats = KernelStats()
    channels = [
        OutputChannel(destination, VerboseFilter(stats, keep_records=is_verbose(variables)))
        for destination in _destinations(output)
    ]
    tree = ProcessTree({channel.name for channel in channels})
    with _signals_held() as usual_mask:
        child = _start(command, made_verbose(variables), channels, usual_mask)
        tree.adopt(child.pid)
        stopped_by = _attend(child, channels, tree)
        if stopped_by:
            tree.kill()
    left_running = any(channel.is_open for channel in channels) and not stopped_by
    stopped_by = stopped_by if child.returncode else None  # a server that shuts down in order has run to its end
    for channel in channels:
        channel.close()
    if channels[0].tail:
        _part_from_report(output, channels[0].tail)
    text = b"\n".join(channel.tail for channel in channels).decode(errors="replace")
    return SupervisedRun(ChildResult(child.returncode, text), stats.usage(), tree.snapshots, stopped_by, left_running)


def _destinations(output: int) -> list[int]:
    """One for both streams where they end in one place, which keeps them in order."""
    return [output] if os.path.sameopenfile(output, STDERR) else [output, STDERR]


@contextmanager
def _signals_held() -> Iterator[set[int]]:
    """Held signals are fetched with their senders, which a handler would not be told."""
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, _RELAYED)
    try:
        yield set(usual)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _start(
    command: Sequence[str], variables: Mapping[str, str], channels: Sequence[OutputChannel], mask: set[int]
) -> subprocess.Popen[bytes]:
    def restore_signals() -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        return subprocess.Popen(
            command, env=variables, stdout=channels[0].inlet, stderr=channels[-1].inlet,
            close_fds=False, preexec_fn=restore_signals,
        )  # fmt: skip
    except OSError as error:
        raise InputError(command[0], f"cannot be started: {reason_of(error)}") from None
    finally:
        for channel in channels:
            os.close(channel.inlet)


def _attend(child: subprocess.Popen[bytes], channels: Sequence[OutputChannel], tree: ProcessTree) -> int | None:
    """Until the child has ended and its output has too. Returns the signal that stopped it, if one did."""
    stopped_by = deadline = None
    born = heard = next_look = time.monotonic()
    while True:
        now = time.monotonic()
        if now >= next_look:
            born = now if tree.look() else born
            # Often while a process is young and may be gone soon; seldom later, so as not to disturb a benchmark.
            next_look = time.monotonic() + min(0.001 + (now - born) / 50, 0.1)
        stopped_by = _relay_signals(child, channels, tree) or stopped_by
        live = [channel for channel in channels if channel.is_open]
        ready = select.select(live, [], [], max(0.0, next_look - time.monotonic()))[0]
        for channel in ready:
            channel.carry()
            heard = time.monotonic()
        for channel in live if time.monotonic() - heard > _PROMPT_SECONDS else ():
            channel.rest()
        if child.poll() is not None:
            deadline = deadline or time.monotonic() + (_PROMPT_SECONDS if stopped_by else SECONDS_FOR_STRAGGLERS)
            if not live or now > deadline:
                return stopped_by


def _relay_signals(child: subprocess.Popen[bytes], channels: Sequence[OutputChannel], tree: ProcessTree) -> int | None:
    stopping = None
    while sent := signal.sigtimedwait(_RELAYED, 0):
        if signal.getsignal(sent.si_signo) == signal.SIG_IGN:  # as under nohup
            continue
        tree.look()  # while the newest processes still have their parents
        if sent.si_signo == signal.SIGWINCH:
            for channel in channels:
                channel.follow_size()
        if sent.si_code <= 0 or sent.si_signo == signal.SIGHUP:  # what is typed reaches the child by itself
            child.send_signal(sent.si_signo)
        stopping = sent.si_signo if sent.si_signo in _STOPPING else stopping
    return stopping


def _part_from_report(output: int, tail: bytes) -> None:
    if output == STDOUT:
        with suppress(OSError):
            os.write(output, b"\n" if tail.endswith(b"\n") else b"\n\n")
