"""A temporary folder that is gone afterwards, however the command ends."""

from __future__ import annotations

import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from mkldoctor.errors import InputError, reason_of
from mkldoctor.formats.wheel import Wheel

Progress = Callable[[str], None]  # told now and then what is going on


class Scratch(NamedTuple):
    folder: Path
    cleanup: ExitStack
    progress: Progress

    def subfolder(self, name: str) -> Path:
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        return self.folder / name

    def open_wheel(self, path: str) -> Wheel:
        wheel = Wheel(path)
        self.cleanup.callback(wheel.archive.close)
        return wheel


@contextmanager
def scratch_space(progress: Progress | None = None) -> Iterator[Scratch]:
    try:
        with ExitStack() as cleanup:
            _interrupt_on_termination(cleanup)
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="mkldoctor-"))
            yield Scratch(Path(folder), cleanup, progress or (lambda _: None))
    except OSError as error:
        raise InputError("temporary files", f"{reason_of(error)}; set TMPDIR to a folder with room") from None


def _interrupt_on_termination(cleanup: ExitStack) -> None:
    """A cancelled CI job gets SIGTERM, which would otherwise leave gigabytes behind."""
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        cleanup.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
