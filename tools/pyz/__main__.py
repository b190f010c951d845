"""One file that holds mkldoctor, its dependencies and the atlas. It needs only Python and pip to build.

The same checkout and Python give the same bytes. The bytecode inside is for the Python that builds it; others use the
source beside it, and start a little more slowly.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
EPOCH = (1980, 1, 1, 0, 0, 0)  # the earliest that a zip file can say


def build(output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        left_out = shutil.ignore_patterns("__pycache__", ".*", "rules")  # a clone may have no link to the rules
        shutil.copytree(PROJECT / "mkldoctor", tree / "mkldoctor", ignore=left_out)
        shutil.copytree(PROJECT / "rules", tree / "mkldoctor" / "rules", ignore=left_out)
        shutil.copyfile(PROJECT / "LICENSE", tree / "LICENSE")
        _add_dependencies(tree, Path(scratch, "wheels"))
        _compile(tree)
        shutil.copyfile(HERE / "start.py", tree / "__main__.py")
        _pack(tree, output)


def _add_dependencies(tree: Path, wheels: Path) -> None:
    """With their licences, and without compiled code, which cannot be imported from a zip file.

    PyYAML has no pure wheel, but works without its extension module.
    """
    wheel_tags = ["--only-binary=:all:", "--platform=manylinux2014_x86_64", "--python-version=3.10", "--no-deps"]
    pip = [sys.executable, "-m", "pip", "download", "--quiet", *wheel_tags]
    subprocess.run([*pip, "--dest", wheels, "-r", HERE / "requirements.txt"], check=True)
    for path in wheels.iterdir():
        with ZipFile(path) as wheel:
            names = [name for name in wheel.namelist() if ".data/" not in name and not name.endswith(".so")]
            wheel.extractall(tree, names)


def _compile(tree: Path) -> None:
    """Beside each source, where zipimport looks; with no time, folder or hash seed of this run in it."""
    options = ["-q", "-b", "--invalidation-mode=unchecked-hash", "-s", str(tree), "-p", "mkldoctor.pyz"]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONOPTIMIZE"}
    compileall = [sys.executable, "-m", "compileall", *options, str(tree)]
    subprocess.run(compileall, check=True, env=variables | {"PYTHONHASHSEED": "0"})


def _pack(tree: Path, output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    with output.open("wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
        with ZipFile(file, "w") as archive:
            for path in sorted(filter(Path.is_file, tree.rglob("*"))):
                entry = ZipInfo(path.relative_to(tree).as_posix(), EPOCH)
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, path.read_bytes(), ZIP_DEFLATED)
    output.chmod(0o755)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tools.pyz", description=__doc__)
    parser.add_argument("output", nargs="?", type=Path, default=PROJECT / "dist" / "mkldoctor.pyz")
    destination = parser.parse_args().output
    build(destination)
    print(destination)
