"""Does a small network really compute here?"""

from __future__ import annotations

from mkldoctor.errors import InputError
from mkldoctor.finding import Report
from mkldoctor.target import Target


def check_smoke(target: Target, seconds: float) -> Report:
    raise InputError("--smoke", "not supported")
