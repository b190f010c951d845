"""Progress of a long wait, on standard error."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LOG_LINES = 10
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """One line that is rewritten on a terminal. A log gets a plain line now and then, and none if the wait is short."""
    is_terminal = sys.stderr.isatty() and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    last = time.monotonic()

    def show(news: str) -> None:
        nonlocal last
        if is_terminal:
            print(_CLEAR_LINE + news, end="", file=sys.stderr, flush=True)
        elif time.monotonic() - last >= SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            print(news, file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if is_terminal:
            show("")
