"""Will this build?"""

from __future__ import annotations

from mkldoctor.errors import InputError
from mkldoctor.finding import Report
from mkldoctor.target import Target


def is_build_tree(target: Target, folder: str) -> bool:
    return False


def is_build_file(target: Target, path: str) -> bool:
    return False


def check_build_tree(target: Target, folder: str) -> Report:
    raise InputError(folder, "build trees are not supported")


def check_build_file(target: Target, path: str) -> Report:
    raise InputError(path, "build files are not supported")


def check_shell(target: Target) -> Report:
    return Report()
