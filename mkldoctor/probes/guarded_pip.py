"""Run pip for another Python's sake, and stop it the moment it would build something.

Unlike the other probes, this one runs on mkldoctor's own Python. `--only-binary` would not do as the guard: it does not
cover a wheel that requires `name @ URL`, and a requirements file can turn it off.
"""

from __future__ import annotations

import json
import os
import platform
import runpy
import shutil
import sys
import sysconfig
from importlib import import_module
from typing import Any

WANTED_TO_BUILD = 86
STARTS_A_PROGRAM = ("subprocess.Popen", "os.posix_spawn", "os.exec", "os.system")
HARMLESS = ("keyring", "uname", "lsb_release", "rustc", "ld-musl-")  # for passwords, and to describe the machine


def guard(event: str, arguments: tuple[Any, ...]) -> None:
    """Every build backend is a program that pip starts."""
    if event in STARTS_A_PROGRAM and not os.path.basename(os.fsdecode(arguments[0])).startswith(HARMLESS):
        os._exit(WANTED_TO_BUILD)


def pretend(version: str, machine: str, prefix: str) -> None:
    """pip's --python-version and --platform choose the files, but leave markers to the running Python."""
    vars(platform).update(
        python_version=lambda: version, python_version_tuple=lambda: tuple(version.split(".")), machine=lambda: machine
    )
    sysconfig.get_config_vars()  # while the prefix is still the true one
    sys.prefix = prefix  # where pip looks for the environment's pip.conf


def mend_older_pips(version: str) -> None:
    """Their dry run was not made for another Python."""
    # They demand --target, which would hide what is installed.
    vars(import_module("pip._internal.cli.cmdoptions")).update(check_dist_restriction=lambda *_, **__: None)
    # They hold a wheel's Requires-Python against the running one.
    command = import_module("pip._internal.cli.req_command").RequirementCommand
    make_resolver, theirs = command.make_resolver, {"py_version_info": tuple(map(int, version.split(".")))}
    command.make_resolver = staticmethod(lambda *arguments, **options: make_resolver(*arguments, **options | theirs))


if __name__ == "__main__":
    settings = json.loads(sys.argv.pop(1))
    sys.path += settings.pop("path")
    sys.addaudithook(guard)
    pretend(**settings)
    mend_older_pips(settings["version"])
    vars(shutil).update(rmtree=lambda *_, **__: None)  # a dry run's downloads are wanted; our parent removes them
    runpy.run_module("pip", run_name="__main__")
