"""Go on with a system call that was interrupted only because its thread is traced.

A signal that a process ignores wakes none of its threads, unless they are traced. Most calls then restart by
themselves. `epoll_wait`, `sigtimedwait`, `semop` and sockets with a timeout fail with EINTR instead.
"""

from __future__ import annotations

import errno
import re
import signal
import time
from pathlib import Path
from typing import NamedTuple

from mkldoctor.runtime.stacks import ptrace
from mkldoctor.runtime.stacks.process_state import has_signal, thread_status

_RESTART_UNLESS_HANDLED = 514  # ERESTARTNOHAND, which the kernel acts on before the thread runs again
_IGNORED_BY_DEFAULT = (signal.SIGCHLD, signal.SIGURG, signal.SIGWINCH)
_EPOLL_WAITS = (232, 281)  # their timeout is in r10, in milliseconds
_SIGTIMEDWAIT, _CLOSE = 128, 3
_SWITCHES_PER_RESTART = 2  # it falls asleep, and it stops for us
# These answer EINTR by waiting for the time that is left, which is more exact than a restart.
_RETRYING_RUNTIMES = re.compile(
    rb"/(?:(?:lib)?python[\d.]*[tdm]?|libjvm|libuv|libevent[\w.-]*|node)(?:\.so\S*)?$", re.M
)


class _TimedWait(NamedTuple):
    switches: int  # the thread's count of them when it was restarted
    deadline: float


class CallRestarter:
    def __init__(self) -> None:
        self._waits: dict[int, _TimedWait] = {}

    def restart(self, tid: int, number: int = 0) -> None:
        """For a stopped thread. `number` is the signal that it is about to get, or 0 if we stopped it ourselves."""
        registers = ptrace.registers_of(tid)
        if registers.rax != -errno.EINTR or registers.orig_rax < 0 or registers.orig_rax == _CLOSE:
            return
        status = thread_status(tid)
        if number and not _is_ignored(status, number):
            return
        if registers.orig_rax in (*_EPOLL_WAITS, _SIGTIMEDWAIT) and _retries_by_itself(tid):
            return
        if registers.orig_rax in _EPOLL_WAITS and 0 < (timeout := registers.r10 & 0xFFFFFFFF) < 1 << 31:
            registers.r10 = self._time_left(tid, int(status["voluntary_ctxt_switches"]), timeout)
        registers.rax = -_RESTART_UNLESS_HANDLED
        ptrace.set_registers(tid, registers)

    def _time_left(self, tid: int, switches: int, timeout: int) -> int:
        """When a wait began is not known, so the first restart counts as its start. Later ones do not prolong it."""
        now, earlier = time.monotonic(), self._waits.get(tid)
        is_same_call = earlier is not None and switches - earlier.switches <= _SWITCHES_PER_RESTART
        deadline = earlier.deadline if earlier and is_same_call else now + timeout / 1000
        self._waits[tid] = _TimedWait(switches, deadline)
        return max(1, round((deadline - now) * 1000))


def _is_ignored(status: dict[str, str], number: int) -> bool:
    if has_signal(status, "SigCgt", number):
        return False
    return has_signal(status, "SigIgn", number) or number in _IGNORED_BY_DEFAULT


def _retries_by_itself(tid: int) -> bool:
    return bool(_RETRYING_RUNTIMES.search(Path(f"/proc/{tid}/maps").read_bytes()))
