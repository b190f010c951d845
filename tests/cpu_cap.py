"""A generous cap on CPU time, which turns a blow-up into a failure. Other processes' load does not count."""

import signal
from contextlib import contextmanager

import pytest


@contextmanager
def cpu_cap(seconds, what=""):
    def give_up(number, frame):
        pytest.fail(f"still running after {seconds} s of CPU: {what}")

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
