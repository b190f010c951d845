"""A pseudo-terminal that stands in for the user's as a job's output, so that it keeps its colours and prompts.

The job's standard input and controlling terminal stay the real one, which leaves job control, password prompts and
typing ahead as they are. But curses sets its modes on standard output, and pagers read their keys from standard error.
"""

from __future__ import annotations

import fcntl
import os
import struct
import termios
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from select import POLLIN
from typing import Any

_OUTPUT_FLAGS = 1  # their place in the list of termios.tcgetattr
# For each machine, the numbers of the system calls that wait on one descriptor, and on an array of them.
_WAITING_CALLS = {"x86_64": ({0}, {7, 271}), "aarch64": ({63}, {73})}
_POLLFD = struct.Struct("ihh")
_MAX_POLLED = 64


class PseudoTerminal:
    def __init__(self, real: int) -> None:
        self._real = real
        self.master, self.slave = os.openpty()
        self.name = os.ttyname(self.slave)
        modes = termios.tcgetattr(real)
        self._post_processing = modes[_OUTPUT_FLAGS] & termios.OPOST
        modes[_OUTPUT_FLAGS] &= ~termios.OPOST  # the real terminal adds the carriage returns
        termios.tcsetattr(self.slave, termios.TCSANOW, modes)
        self._first_modes = self._modes = termios.tcgetattr(self.master)
        self._lock = threading.Lock()
        self.follow_size()

    def follow_size(self) -> None:
        with suppress(OSError):
            size = fcntl.ioctl(self._real, termios.TIOCGWINSZ, bytes(8))
            fcntl.ioctl(self.master, termios.TIOCSWINSZ, size)

    def follow_modes(self) -> None:
        """Give the real terminal the modes that the job has set on this one."""
        with self._lock, suppress(termios.error):
            modes = termios.tcgetattr(self.master)
            if modes != self._modes:
                self._modes = modes
                self._set_real(modes)

    def resume(self) -> None:
        """While the job was suspended, the shell set its own modes, and the window may have changed."""
        self._modes = self._first_modes
        self.follow_modes()
        self.follow_size()

    def restore(self) -> None:
        """For a job that was killed before it could do so itself."""
        if self._modes != self._first_modes:
            with suppress(termios.error):
                self._set_real(self._first_modes)

    def pass_keys(self, pids: Iterable[int]) -> None:
        """Hand over what has been typed, if one of these processes waits for it here."""
        with suppress(OSError, termios.error):
            (typed,) = struct.unpack("i", fcntl.ioctl(self._real, termios.FIONREAD, bytes(4)))
            if typed and any(self.name in _awaited_files(pid) for pid in pids):
                os.write(self.master, os.read(self._real, typed))

    def _set_real(self, modes: list[Any]) -> None:
        modes = list(modes)
        modes[_OUTPUT_FLAGS] |= self._post_processing
        termios.tcsetattr(self._real, termios.TCSANOW, modes)


def _awaited_files(pid: int) -> list[str]:
    """The files from which a process is blocked waiting to read."""
    reading, polling = _WAITING_CALLS.get(os.uname().machine, (set(), set()))
    try:
        call, first, second = (int(word, 0) for word in Path(f"/proc/{pid}/syscall").read_text().split()[:3])
        descriptors = [first] if call in reading else []
        if call in polling:
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                array = os.pread(memory.fileno(), min(second, _MAX_POLLED) * _POLLFD.size, first)
            descriptors = [
                number for number, events, _ in _POLLFD.iter_unpack(array) if number >= 0 and events & POLLIN
            ]
        return [os.readlink(f"/proc/{pid}/fd/{number}") for number in descriptors]
    except (OSError, ValueError, struct.error):  # it is running, or has ended
        return []
