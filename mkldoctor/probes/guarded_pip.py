"""Run pip for another Python's sake, and stop it the moment it would build something.

Unlike the other probes, this one runs on mkldoctor's own Python. `--only-binary` would not do as the guard: it does not
cover a wheel that requires `name @ URL`, and a requirements file can turn it off.
"""

from __future__ import annotations

import inspect
import json
import os
import platform
import runpy
import shutil
import sys
import sysconfig
from functools import reduce
from importlib import import_module
from typing import Any

WANTED_TO_BUILD, PIP_HAS_CHANGED = 86, 87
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


def private(module: str, name: str, parameter: str) -> tuple[Any, Any]:
    """The holder of one of pip's private functions, and the function. Exits unless it takes this parameter."""
    *classes, function = name.split(".")
    try:
        holder = reduce(getattr, classes, import_module(f"pip._internal.cli.{module}"))
        if parameter in inspect.signature(getattr(holder, function)).parameters:
            return holder, getattr(holder, function)
    except (ImportError, AttributeError, TypeError):
        pass
    print(f"it has no {module}.{name}({parameter})")
    sys.exit(PIP_HAS_CHANGED)


def allow_another_python(pip: tuple[int, ...], version: str) -> None:
    """With --python-version, pip demands --only-binary, and before 23.3 --target, which hides what is installed."""
    options, _ = private("cmdoptions", "check_dist_restriction", "check_target")
    options.check_dist_restriction = lambda *_, **__: None
    if pip < (24, 2):  # these hold a wheel's Requires-Python against the running one
        command, make_resolver = private("req_command", "RequirementCommand.make_resolver", "py_version_info")
        theirs = {"py_version_info": tuple(map(int, version.split(".")))}
        command.make_resolver = staticmethod(lambda *arguments, **named: make_resolver(*arguments, **named | theirs))


def skip_known_downloads(stand_ins: dict[str, str]) -> None:
    """Give pip these files, by SHA-256, in place of those downloads. A pip that has changed just downloads."""
    try:
        prepare = import_module("pip._internal.operations.prepare")
        preparer, download, file = prepare.RequirementPreparer, prepare.unpack_url, prepare.File
        signature = inspect.signature(download)
    except (ImportError, AttributeError):
        return

    def is_known(link: Any) -> bool:
        return getattr(link, "hash_name", None) == "sha256" and link.hash in stand_ins

    def unpack_url(link: Any, *arguments: Any, **named: Any) -> Any:
        hashes = signature.bind(link, *arguments, **named).arguments.get("hashes")
        if is_known(link) and (not hashes or hashes.is_hash_allowed("sha256", link.hash)):
            return file(stand_ins[link.hash], None)
        return download(link, *arguments, **named)

    vars(prepare).update(unpack_url=unpack_url)
    # Given the metadata alone, pip before 25.3 would download the wheel later, and by another way.
    if fetch_metadata := getattr(preparer, "_fetch_metadata_only", None):
        preparer._fetch_metadata_only = lambda self, req: None if is_known(req.link) else fetch_metadata(self, req)


if __name__ == "__main__":
    settings = json.loads(sys.argv.pop(1))
    sys.path += settings["path"]
    sys.addaudithook(guard)
    pretend(settings["version"], settings["machine"], settings["prefix"])
    if settings["pip_to_patch"]:
        allow_another_python(tuple(settings["pip_to_patch"]), settings["version"])
    skip_known_downloads(settings["stand_ins"])
    # A dry run's downloads are wanted, and our parent removes them. If pip removes them anyway, they are fetched again.
    vars(shutil).update(rmtree=lambda *_, **__: None)
    runpy.run_module("pip", run_name="__main__")
