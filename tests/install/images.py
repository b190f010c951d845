"""Images as plain folders."""

import re
import shutil
import subprocess
from pathlib import Path


def make_image(sandbox, python, *, prefix="usr/local", system="debian"):
    """Holds a C library and a program that stands for Python, which mkldoctor reads and never runs."""
    root = sandbox.write("image/etc/os-release", f"ID={system}\n").parents[1]
    program = sandbox.program(root / prefix / "bin" / f"python{python}")
    program.with_name("python3").symlink_to(f"/{prefix}/bin/python{python}")
    if prefix != "usr":
        (root / prefix / f"lib/python{python}/site-packages").mkdir(parents=True)
    for path in re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True)):
        copy_in(root, path)
    return root


def copy_in(root, path):
    (root / str(path).lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, root / str(path).lstrip("/"))


def add_libgomp(root):
    found = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    shutil.copy(Path(found), next(root.rglob("libc.so.6")).parent)


def openmp_package(sandbox, name):
    """The files of a package that needs the system's libgomp, on any Python 3."""
    module = sandbox.library(".built/_core.abi3.so", calls=["omp_get_max_threads"], links=["-lgomp"])
    return {f"{name}/__init__.py": b"from . import _core\n", f"{name}/_core.abi3.so": module.read_bytes()}
