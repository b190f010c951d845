"""The resolver is mkldoctor's own, and a pip that no longer fits is noticed."""

import shutil
import sys
from pathlib import Path

import pip
import pytest

from mkldoctor.commands.preinstall import preinstall
from mkldoctor.install import pip_resolver
from mkldoctor.install.installers import Pip, find_pip
from tests.sandbox import PYTHON


def arrivals(report):
    return [package["name"] for package in report["install"]]


def test_the_targets_pip_never_runs(sandbox, wheelhouse):
    wheelhouse.offer("helper")
    (sandbox.site / "pip").unlink()
    sandbox.write(sandbox.site / "pip/__init__.py", f'__version__ = "99.0"\nopen({str(wheelhouse.tripwire)!r}, "w")\n')
    assert arrivals(sandbox.report("preinstall", "helper")) == ["helper"]
    sandbox.variables["PYTHONPATH"] = str(sandbox.site)
    assert arrivals(sandbox.report("preinstall", "helper")) == ["helper"]


def test_the_targets_programs_never_run(sandbox, pip_or_uv):
    pip_or_uv.offer("helper")
    for name in ("uv", "rustc", "uname", "keyring", "git"):
        sandbox.write(f"env/bin/{name}", f"#!/bin/sh\n: > '{pip_or_uv.tripwire}'\n").chmod(0o755)
    assert arrivals(sandbox.report("preinstall", "helper")) == ["helper"]


def with_another_python(sandbox, name):
    """The virtualenv's Python becomes a file of this name, which is not the one that runs mkldoctor."""
    python = sandbox.folder / "base/bin" / name
    python.parent.mkdir(parents=True)
    shutil.copy(sys.executable, python)
    for link in sandbox.prefix.glob("bin/python*"):
        link.unlink()
        link.symlink_to(python)


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("cli/req_command.py", "py_version_info", "python", "it has no req_command.RequirementCommand.make_resolver"),
        ("models/installation_report.py", '"version": "1"', '"version": "2"', "report has format 2"),
        ("models/installation_report.py", '"install"', '"packages"', "report cannot be read"),
    ],
)
def test_a_pip_that_has_changed_is_named(sandbox, wheelhouse, monkeypatch, file, old, new, said):
    wheelhouse.offer("helper")
    with_another_python(sandbox, PYTHON)
    changed = shutil.copytree(Path(pip.__file__).parent, sandbox.folder / "changed/pip")
    source = changed / "_internal" / file
    source.write_text(source.read_text().replace(old, new))
    monkeypatch.setattr(pip_resolver, "find_pip", lambda: Pip(str(changed), min(find_pip().version, (24, 0))))
    settings = {name: value for name, value in sandbox.variables.items() if name.startswith("PIP_")}
    report = preinstall("helper", python=sandbox.prefix, env=settings)
    assert report.status == "unknown"
    assert said in report.unknown[0].reason


@pytest.mark.parametrize("suffix", ["", "t"])
def test_the_interpreter_tells_whether_it_is_free_threaded(sandbox, pip_or_uv, suffix):
    with_another_python(sandbox, f"python3.14{suffix}")
    for folder in ("python3.14", "python3.14t"):
        (sandbox.prefix / "lib" / folder / "site-packages").mkdir(parents=True, exist_ok=True)
    pip_or_uv.offer("helper", "1.0", tag="cp314-cp314-linux_x86_64")
    pip_or_uv.offer("helper", "2.0", tag="cp314-cp314t-linux_x86_64")
    (package,) = sandbox.report("preinstall", "helper")["install"]
    assert package["version"] == ("2.0" if suffix else "1.0")
