"""The MKLs and MPIs to build against. They are installed once, under ~/.cache."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from tools.packages.commands import output_of

CACHE = Path.home() / ".cache/mkldoctor-flags"
CONDA_RELEASES = ("2020.4", "2023.2.0", "2025.3.1")  # conda-forge has no later mkl-devel
PIP_RELEASES = ("2021.4.0", "2024.2.2", "2026.2.2")  # one for each of .so.1, .so.2 and .so.3
WITH_ARCHIVES = "2024.2.2"
MPIS = ("openmpi", "mpich")


class MklInstall(NamedTuple):
    name: str
    prefix: Path
    variable: str  # by which a user's shell would name it
    has_archives: bool = False


def mkl_installs(is_wanted: Callable[[str], bool]) -> Iterator[MklInstall]:
    for release in CONDA_RELEASES:
        if is_wanted(name := f"conda-{release}"):
            yield MklInstall(name, _conda(name, f"mkl-devel={release}", "python"), "CONDA_PREFIX")
    for release in PIP_RELEASES:
        if is_wanted(name := f"pip-{release}"):
            yield MklInstall(name, _pip(release), "VIRTUAL_ENV", release == WITH_ARCHIVES)
        if is_wanted(name := f"oneapi-{release}"):
            yield MklInstall(name, _oneapi(release), "MKLROOT")


def mpi_prefix(name: str) -> Path:
    return _conda(name, name)


def _once(name: str, make: Callable[[Path], object]) -> Path:
    folder = CACHE / name
    if not (folder / ".complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        make(folder)
        (folder / ".complete").touch()
    return folder


def _conda(name: str, *specs: str) -> Path:
    return _once(name, lambda at: output_of("micromamba", "create", "-qy", "-c", "conda-forge", "-p", str(at), *specs))


def _pip(release: str) -> Path:
    def make(folder: Path) -> None:
        packages = ["mkl-devel", *(["mkl-static"] if release == WITH_ARCHIVES else [])]
        output_of("uv", "venv", "-q", "-p", sys.executable, str(folder))
        output_of("uv", "pip", "install", "-q", "-p", str(folder), *(f"{name}=={release}" for name in packages))

    return _once(f"pip-{release}", make)


def _oneapi(release: str) -> Path:
    """The wheels' files, laid out as Intel's installer does: MKL, OpenMP and TBB each under a prefix of its own."""
    wheels = _pip(release)
    folders = {"libmkl": "mkl/latest/lib", "libiomp5": "compiler/latest/lib", "libtbb": "tbb/latest/lib"}
    if release < "2024":
        folders = {
            "libmkl": "mkl/latest/lib/intel64",
            "libiomp5": "compiler/latest/linux/compiler/lib/intel64_lin",
            "libtbb": "tbb/latest/lib/intel64/gcc4.8",
        }

    def make(root: Path) -> None:
        shutil.copytree(wheels / "include", root / "mkl/latest/include", copy_function=os.link)
        for start, folder in folders.items():
            (root / folder).mkdir(parents=True)
            for file in wheels.glob(f"lib/{start}*.so*"):
                os.link(file, root / folder / file.name)
                if start == "libmkl":
                    (root / folder / file.stem).symlink_to(file.name)

    return _once(f"oneapi-{release}", make) / "mkl/latest"
