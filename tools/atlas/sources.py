"""The packages that the atlas samples, and how to download them."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PLATFORMS = ("manylinux1_x86_64", "manylinux2014_x86_64", "manylinux_2_28_x86_64")


@dataclass(frozen=True)
class Source:
    registry: str
    package: str
    version: str
    products: tuple[str, ...]
    build: str = ""
    installable: bool = True  # False for a framework that only carries the library


def _sources(registry: str, package: str, product: str, versions: str, build: str = "") -> list[Source]:
    return [Source(registry, package, version, (product,), build) for version in versions.split()]


def _carriers(package: str, versions: str) -> list[Source]:
    return [Source("pypi", package, version, ("onednn", "mklml"), installable=False) for version in versions.split()]


SOURCES = (
    *_sources("pypi", "mkl", "mkl", "2018.0.0 2018.0.3 2019.0 2021.1.1 2021.2.0 2021.3.0 2021.4.0 2022.0.2 2022.1.0"),
    *_sources("pypi", "mkl", "mkl", "2022.2.1 2023.0.0 2023.1.0 2023.2.0 2024.0.0 2024.1.0 2024.2.2 2025.0.1"),
    *_sources("pypi", "mkl", "mkl", "2025.1.0 2025.2.0 2025.3.1 2026.0.0 2026.1.0 2026.2.2"),
    *_sources("conda", "mkl", "mkl", "2019.5 2020.0 2020.1 2020.2 2020.4"),
    *_carriers("mxnet-mkl", "1.2.0 1.3.1 1.4.1 1.5.0 1.6.0"),
    *_sources("pypi", "onednn-cpu-gomp", "onednn", "2021.1.1 2021.2.0 2021.3.0 2021.4.0 2022.0.2 2022.2.1"),
    *_sources("pypi", "onednn-cpu-gomp", "onednn", "2023.0.0 2023.1.0 2023.2.0"),
    *_sources("pypi", "onednn", "onednn", "2024.0.0 2024.2.1 2025.0.1 2025.2.0"),
    *_sources("conda", "onednn", "onednn", "3.11.1 3.12.1 3.13.4", "omp*"),
    *_sources("pypi", "intel-openmp", "intel-openmp", "2018.0.3 2019.0 2020.0.133 2021.4.0 2022.2.1 2023.2.4"),
    *_sources("pypi", "intel-openmp", "intel-openmp", "2024.2.3 2025.3.3 2026.2.1"),
    *_sources("conda", "llvm-openmp", "llvm-openmp", "8.0.1 11.1.0 14.0.6 17.0.6 20.1.8 23.1.3"),
    *_sources("conda", "libgomp", "gnu-openmp", "7.5.0 8.5.0 9.5.0 10.3.0 11.4.0 12.4.0 13.4.0 14.3.0 15.2.0 16.2.0"),
    *_sources("conda", "libopenblas", "openblas", "0.3.10 0.3.15 0.3.21 0.3.25 0.3.28 0.3.30 0.3.34", "*pthreads*"),
    *_sources("conda", "libblas", "blas", "3.9.0 3.11.0", "*netlib"),
    *_sources("conda", "libcblas", "blas", "3.9.0 3.11.0", "*netlib"),
    *_sources("conda", "liblapack", "lapack", "3.9.0 3.11.0", "*netlib"),
    *_sources("conda", "liblapacke", "lapack", "3.9.0 3.11.0", "*netlib"),
)


@contextmanager
def unpacked(source: Source, cache: Path) -> Iterator[Path]:
    """Yield a folder that holds the package's files. Downloads stay in the cache."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "files")
        if source.registry == "pypi":
            with zipfile.ZipFile(download_wheel(source, cache)) as wheel:
                wheel.extractall(folder, [name for name in wheel.namelist() if ".so" in name])
        else:
            spec = f"{source.package}=={source.version}" + (f"={source.build}" if source.build else "")
            _run("micromamba", "create", "-qy", "--no-deps", "-p", str(folder), "-c", "conda-forge", spec)
        yield folder


def download_wheel(source: Source, cache: Path) -> Path:
    folder = cache / f"{source.package}-{source.version}"
    if not any(folder.glob("*.whl")):
        shutil.rmtree(folder, ignore_errors=True)
        platforms = [f"--platform={platform}" for platform in PLATFORMS]
        pin = f"{source.package}=={source.version}"
        _run(
            sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", *platforms, f"-d{folder}", pin
        )
    return next(folder.glob("*.whl"))


def _run(*command: str) -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
