"""Would this work here if I installed it?"""

from __future__ import annotations

from mkldoctor.errors import InputError
from mkldoctor.finding import Report
from mkldoctor.target import Target


def check_wheel(target: Target, path: str) -> Report:
    raise InputError(path, "wheels are not supported")
