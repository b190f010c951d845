"""Catch what C code in this process writes to standard output."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress

from mkldoctor.cleanup import temporary_file
from mkldoctor.errors import InputError
from mkldoctor.runtime.verbose_filter import VerboseFilter

STDOUT = 1


class StdoutCapture:
    """Into a file: a pipe would fill up, and stall a kernel that holds the interpreter's lock."""

    def __init__(self, verbose_filter: VerboseFilter) -> None:
        _flush()
        self._filter = verbose_filter
        try:
            os.fstat(STDOUT)
        except OSError:
            raise InputError("standard output", "closed, and the verbose lines go there") from None
        self._file = temporary_file("a+b")
        self._original = os.dup(STDOUT)
        self._position = 0
        self.was_displaced = False  # something else has taken standard output over meanwhile
        os.dup2(self._file.fileno(), STDOUT)

    def drain(self) -> None:
        """Count what has come so far, and send the program's own output on."""
        _flush()
        self.was_displaced |= not os.path.sameopenfile(STDOUT, self._file.fileno())
        while chunk := os.pread(self._file.fileno(), 1 << 16, self._position):
            self._position += len(chunk)
            self._pass_on(self._filter.filter(chunk))

    def close(self) -> None:
        try:
            self.drain()
            self._pass_on(self._filter.release())
        finally:
            os.dup2(self._original, STDOUT)
            os.close(self._original)
            self._file.close()

    def _pass_on(self, data: bytes) -> None:
        with suppress(OSError):
            while data:
                data = data[os.write(self._original, data) :]


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.__stdout__)):
        with suppress(OSError, ValueError):
            stream.flush()
    ctypes.CDLL(None).fflush(None)
