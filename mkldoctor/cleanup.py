"""The one owner of child processes and temporary files. However mkldoctor ends, none of them is left."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TypeVar

from mkldoctor.errors import InputError, reason_of

T = TypeVar("T")

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else []))
KILLED_BY = 128  # plus the signal's number, as a shell reports it


class _Signals:
    """Turns a signal into an exception, so that `finally` blocks run; but never in the middle of one of ours."""

    def __init__(self) -> None:
        self._holding = 0
        self._pending: int | None = None
        self._is_ending = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        """A signal that is ignored, as under nohup, or that a program using the API handles itself, is left alone."""
        usual = (signal.SIG_DFL, signal.default_int_handler)
        numbers = [number for number in ENDING_SIGNALS if _is_main_thread() and signal.getsignal(number) in usual]
        previous = {number: signal.signal(number, self._on_signal) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
            if previous:
                self._is_ending = False

    @contextmanager
    def held(self) -> Iterator[None]:
        if not _is_main_thread():  # handlers run only there
            yield
            return
        self._holding += 1
        try:
            yield
        finally:
            self._holding -= 1
            if self._pending and not self._holding:
                number, self._pending = self._pending, None
                self._on_signal(number, None)

    def _on_signal(self, number: int, frame: object) -> None:
        if self._holding:
            self._pending = self._pending or number
        elif not self._is_ending:  # a second one must not cut the cleaning short
            self._is_ending = True
            raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(KILLED_BY + number)


_signals = _Signals()
signals_handled = _signals.handled


@contextmanager
def owned(acquire: Callable[[], T], release: Callable[[T], object]) -> Iterator[T]:
    """No signal can come between acquiring a thing and arranging its release."""
    with _signals.handled():
        acquired: list[T] = []
        try:
            with _signals.held():
                acquired.append(acquire())
            yield acquired[0]
        finally:
            with _signals.held():
                for thing in acquired:
                    release(thing)


def temporary_file(mode: str = "w+b") -> IO[bytes]:
    """It has no name, so it is gone once it is closed."""
    import tempfile

    try:
        return tempfile.TemporaryFile(mode)
    except OSError as error:
        raise no_room(error) from None


def append(descriptor: int, data: bytes) -> None:
    """Write to a temporary file, with no buffer that could fail later."""
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError as error:
        raise no_room(error) from None


@contextmanager
def temporary_folder() -> Iterator[str]:
    import tempfile

    def make() -> tempfile.TemporaryDirectory[str]:
        try:
            return tempfile.TemporaryDirectory(prefix="mkldoctor-", ignore_cleanup_errors=True)
        except OSError as error:
            raise no_room(error) from None

    with owned(make, tempfile.TemporaryDirectory.cleanup) as folder:
        yield folder.name


def no_room(error: OSError) -> InputError:
    return InputError("temporary files", f"{reason_of(error)}; set TMPDIR to a folder with room")


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
