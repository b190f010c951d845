"""Pass on the signals that were sent to mkldoctor alone, so that the command gets each one once."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

STOPPING = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}
_RELAYED = {*STOPPING, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH, signal.SIGTSTP, signal.SIGCONT}
_HELD = {*_RELAYED, signal.SIGCHLD}
_SECONDS_FOR_THE_SENDER = 0.02  # `timeout` and batch systems signal one process after another


class SignalRelay:
    """Nothing in a signal says whether the whole process group got it. So an idle process in the group, the witness,
    blocks every signal: what is pending there has reached the command too."""

    def __init__(self) -> None:
        self._usual_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _HELD)
        self._usual_on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if ignored, there is no exit status
        self._witness = _new_witness()

    def restore(self) -> None:
        """Put the signals back as they were: in the command before it starts, and here at the end."""
        signal.signal(signal.SIGCHLD, self._usual_on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._usual_mask)

    def wait(self, seconds: float) -> dict[int, bool]:
        """Sleep until a signal comes or a child changes state. Gives each signal, and whether the group got it."""
        first = signal.sigtimedwait(_HELD, max(0.0, seconds))
        if not first or first.si_signo not in _RELAYED:
            return {}
        time.sleep(_SECONDS_FOR_THE_SENDER)
        witnessed = self._witnessed()
        received = [first]
        while another := signal.sigtimedwait(_RELAYED, 0):
            received.append(another)
        return {
            sent.si_signo: sent.si_signo in witnessed if self._witness else _is_typed(sent)
            for sent in received
            if signal.getsignal(sent.si_signo) != signal.SIG_IGN  # as under nohup
        }

    def pass_on(self, number: int, pid: int, *, group_got_it: bool) -> None:
        with suppress(OSError):
            if not group_got_it:
                os.kill(pid, number)
            elif os.getpgid(pid) != os.getpgrp():  # it has made a group of its own, which would have been the job's
                os.killpg(os.getpgid(pid), number)

    def suspend(self) -> None:
        """Stop as Ctrl-Z asks, so that the shell takes the terminal back."""
        signal.raise_signal(signal.SIGTSTP)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTSTP})
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTSTP})

    def dismiss_witness(self) -> None:
        if self._witness:
            self._witness.kill()
            self._witness.communicate()

    def _witnessed(self) -> set[int]:
        """A pending signal cannot be cleared from outside, so a witness serves once."""
        numbers: set[int] = set()
        while self._witness and (pending := _pending_in(self._witness.pid)):
            numbers |= pending
            successor = _new_witness()
            self.dismiss_witness()
            self._witness = successor
        return numbers


@contextmanager
def relaying_signals() -> Iterator[SignalRelay]:
    relay = SignalRelay()
    try:
        yield relay
    finally:
        relay.dismiss_witness()
        relay.restore()


def _new_witness() -> subprocess.Popen[bytes] | None:
    """It inherits the blocked signals, and ends when we do. A fork would share our name, and so our `pkill`."""
    try:
        return subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except OSError:
        return None


def _pending_in(pid: int) -> set[int]:
    try:
        found = re.search(r"ShdPnd:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return set()
    return {number for number in _RELAYED if found and int(found[1], 16) >> (number - 1) & 1}


def _is_typed(sent: signal.struct_siginfo) -> bool:
    """The terminal signals a whole group, except that it hangs up on the session's leader only."""
    return sent.si_code > 0 and sent.si_signo != signal.SIGHUP
