"""Carry a child's output to ours, through a filter."""

from __future__ import annotations

import fcntl
import os
import select
import termios
import tty
from contextlib import suppress

from mkldoctor.runtime.verbose_filter import VerboseFilter

KEPT_OUTPUT = 1 << 16  # the end of it, where the error is


class OutputChannel:
    """A terminal stays a terminal for the child, so that it keeps its colours, prompts and line buffering."""

    def __init__(self, destination: int, verbose_filter: VerboseFilter) -> None:
        self._destination = destination
        self._filter = verbose_filter
        self._is_terminal = os.isatty(destination)
        self._outlet, self.inlet = os.openpty() if self._is_terminal else os.pipe()
        if self._is_terminal:
            tty.setraw(self.inlet)  # the real terminal adds the carriage returns
            self.follow_size()
        self.name = os.ttyname(self.inlet) if self._is_terminal else f"pipe:[{os.fstat(self.inlet).st_ino}]"
        self.tail = b""
        self.is_open = True

    def fileno(self) -> int:
        return self._outlet

    def follow_size(self) -> None:
        with suppress(OSError):
            size = fcntl.ioctl(self._destination, termios.TIOCGWINSZ, bytes(8))
            fcntl.ioctl(self._outlet, termios.TIOCSWINSZ, size)

    def carry(self) -> None:
        """Call it when there is something to read."""
        try:
            chunk = os.read(self._outlet, 1 << 16)
        except OSError:  # how a terminal says that the last writer has gone
            chunk = b""
        if not (chunk and self._write(self._filter.filter(chunk))):
            self.close()

    def rest(self) -> None:
        """Nothing has come for a while, so what looked like the start of a record was a prompt."""
        if self._filter.is_in_doubt:
            self._write(self._filter.release())

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._write(self._filter.release())
            os.close(self._outlet)

    def _write(self, data: bytes) -> bool:
        """False if the reader has gone. The channel then closes, so that the child learns of it in the usual way."""
        self.tail = (self.tail + data)[-KEPT_OUTPUT:]
        try:
            while data:
                select.select([], [self._destination], [])
                data = data[os.write(self._destination, data) :]
        except OSError:
            return False
        return True
