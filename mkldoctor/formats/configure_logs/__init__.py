"""What autoconf, CMake and Meson record while they configure a build."""

from __future__ import annotations

from typing import NamedTuple

MAX_OUTPUT_LINES = 50  # kept of one test; a missing layer of MKL gives thousands


class ConfigureTest(NamedTuple):
    """One run of the compiler on a test program. Most that fail are meant to."""

    command: str
    has_passed: bool
    output: tuple[str, ...] = ()
