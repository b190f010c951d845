"""Carry a child's output to ours, through a filter."""

from __future__ import annotations

import os
import select
import threading
import time

from mkldoctor.runtime.terminal import PseudoTerminal
from mkldoctor.runtime.verbose_filter import VerboseFilter

KEPT_OUTPUT = 1 << 16  # the end of it, where the error is
_CHUNK = 1 << 16
_PROMPT_SECONDS = 0.05
_MAX_BUFFERED = 1 << 20  # in a pipe of the largest size


class OutputChannel:
    """It has a thread of its own, so that a reader that stalls holds up the child's writes and nothing else."""

    def __init__(self, destination: int, verbose_filter: VerboseFilter | None) -> None:
        self._destination = destination
        self._filter = verbose_filter
        self.terminal = PseudoTerminal(destination) if os.isatty(destination) else None
        self._outlet, self.inlet = (self.terminal.master, self.terminal.slave) if self.terminal else os.pipe()
        self.name = self.terminal.name if self.terminal else f"pipe:[{os.fstat(self.inlet).st_ino}]"
        self.tail = b""
        self.has_writers = True
        self._writing_since: float | None = None
        self._told_to_finish, self._tell_to_finish = os.pipe()
        self._thread = threading.Thread(target=self._carry, daemon=True)

    def start(self) -> None:
        """Call it once the child has the inlet."""
        os.close(self.inlet)
        self._thread.start()

    def finish(self) -> None:
        """Pass on what has been written so far, and close."""
        os.write(self._tell_to_finish, b"\0")

    def wait(self, seconds: float) -> bool:
        """True once it has closed."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    @property
    def seconds_stalled(self) -> float:
        since = self._writing_since
        return time.monotonic() - since if since else 0.0

    def _carry(self) -> None:
        poller = select.poll()
        poller.register(self._outlet, select.POLLIN)
        poller.register(self._told_to_finish, select.POLLIN)
        left = _MAX_BUFFERED  # once told to finish; a process that is left running may never stop writing
        while left > 0:
            is_in_doubt = self._filter and self._filter.is_in_doubt
            ready = dict(poller.poll(_PROMPT_SECONDS * 1000 if is_in_doubt else None))
            if not ready:  # what looked like the start of a record was a prompt
                self._release()
                continue
            if self._outlet not in ready:
                break
            chunk = self._read()
            if not (chunk and self._write(self._filter.filter(chunk) if self._filter else chunk)):
                self.has_writers = False
                break
            if self._told_to_finish in ready:
                left -= len(chunk)
        self._release()
        if not self.terminal:
            os.close(self._outlet)  # if the reader has gone, the child learns of it in the usual way

    def _read(self) -> bytes:
        try:
            return os.read(self._outlet, _CHUNK)
        except OSError:  # how a terminal says that the last writer has gone
            return b""

    def _release(self) -> None:
        if self._filter:
            self._write(self._filter.release())

    def _write(self, data: bytes) -> bool:
        """False if the reader has gone."""
        self.tail = (self.tail + data)[-KEPT_OUTPUT:]
        if self.terminal:
            self.terminal.follow_modes()
        try:
            while data:
                self._writing_since = time.monotonic()
                select.select([], [self._destination], [])  # it may be non-blocking
                data = data[os.write(self._destination, data) :]
        except OSError:
            return False
        finally:
            self._writing_since = None
        return True
