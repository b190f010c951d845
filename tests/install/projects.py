"""Write small projects, and judge them while holding their files to be unchanged."""

import json
import os
import shutil
import sys

from tests.sandbox import PYTHON

VERSION = PYTHON.removeprefix("python")


def write_pyproject(sandbox, dependencies, more="", folder="."):
    listed = "".join(f"    {json.dumps(dependency)},\n" for dependency in dependencies)
    name = "shop" if folder == "." else os.path.basename(folder)
    header = f'[project]\nname = "{name}"\nversion = "1"\nrequires-python = "=={VERSION}.*"\n'
    return sandbox.write(f"{folder}/pyproject.toml", f"{header}dependencies = [\n{listed}]\n{more}")


def _contents(sandbox):
    paths = (path for path in sandbox.folder.rglob("*") if ".home" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def judged(sandbox, *arguments):
    before = _contents(sandbox)
    report = sandbox.report("preinstall", *arguments)
    assert _contents(sandbox) == before
    return report


def versions(report):
    assert "install" in report, report["unknown"]
    return {package["name"]: package["version"] for package in report["install"]}


def first_fix(report, rule="soname-mismatch"):
    assert [finding["rule"] for finding in report["findings"]] == [rule], report
    return report["findings"][0]["fixes"][0]


def refusal(report):
    """The one line of a report that has no verdict."""
    (gap,) = report["unknown"]
    assert (report["exit"], report["findings"], "\n" in gap["reason"]) == (3, [], False)
    return gap["reason"]


def with_only(sandbox, *tools):
    """Leave these installers on PATH, and no other."""
    folder = sandbox.write(".home/bin/README", "").parent
    for tool in tools:
        (folder / tool).symlink_to(shutil.which(tool, path=sandbox.variables["PATH"]))
    (folder / "python3").symlink_to(sys.executable)
    for tool in ("bash", "sed", "sh"):
        (folder / tool).symlink_to(shutil.which(tool))
    sandbox.variables = {name: value for name, value in sandbox.variables.items() if not name.endswith("_EXE")}
    sandbox.variables["PATH"] = str(folder)
