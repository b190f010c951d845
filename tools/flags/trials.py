"""Build and run a test program: with the flags that mkldoctor gives, or with those of pkg-config or MKLConfig.cmake."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from tools.flags.installs import MklInstall

PROGRAMS = Path(__file__).parent / "programs"
_SECONDS = 120
_SETTINGS = {
    "OMP_NUM_THREADS": "4",
    "MKL_DYNAMIC": "FALSE",
    "OMP_WAIT_POLICY": "passive",
    **dict.fromkeys(("OMPI_CC", "MPICH_CC"), "gcc"),
    **dict.fromkeys(("OMPI_FC", "MPICH_FC"), "gfortran"),
    **dict.fromkeys(("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"), "1"),
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
    "UCX_TLS": "self,sm",
}
_CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.18)
project(app {languages})
find_package(OpenMP REQUIRED)
find_package(MKL CONFIG REQUIRED)
add_executable(app {source})
target_compile_definitions(app PRIVATE BITS=0)
target_link_libraries(app OpenMP::OpenMP_{language} MKL::MKL)
"""


class Combination(NamedTuple):
    install: MklInstall
    compiler: str
    bits: int = 32
    threads: str = "openmp"
    static: bool = False
    parts: str = "fftw"
    mpi: Path | None = None

    @property
    def arguments(self) -> list[str]:
        options = {
            "--compiler": self.compiler,
            "--int": str(self.bits),
            "--threads": self.threads,
            "--with": self.parts,
        }
        return [word for pair in options.items() for word in pair] + (["--static"] if self.static else [])

    @property
    def is_fortran(self) -> bool:
        return self.compiler in ("gfortran", "mpif90")

    @property
    def source(self) -> str:
        return str(PROGRAMS / ("app.F90" if self.is_fortran else "app.c"))

    @property
    def bare_variables(self) -> dict[str, str]:
        """With nothing that leads the loader to MKL."""
        path = f"{self.mpi}/bin:{os.environ['PATH']}" if self.mpi else os.environ["PATH"]
        return {"PATH": path, "HOME": tempfile.gettempdir(), **_SETTINGS}

    @property
    def variables(self) -> dict[str, str]:
        return self.bare_variables | {self.install.variable: str(self.install.prefix)}


class TrialResult(NamedTuple):
    verdict: Literal["right", "refused", "fails its probe", "does not build", "wrong"]
    remark: str = ""


def with_mkldoctor(combination: Combination) -> TrialResult:
    command = [sys.executable, "-m", "mkldoctor", "flags", "--format", "json", *combination.arguments]
    report = json.loads(_run(command, combination.variables, Path(__file__).parents[2]).stdout)
    if "flags" not in report:
        reasons = [gap["reason"] for gap in report["unknown"]] + [finding["summary"] for finding in report["findings"]]
        return TrialResult("fails its probe" if report["findings"] else "refused", reasons[0])
    flags = report["flags"]
    macros = [f"-DBITS={combination.bits}", *(f"-DWITH_{part.upper()}" for part in combination.parts.split(","))]
    result = _built_and_run(combination, [*macros, *flags["compile"]], flags["link"], combination.bare_variables)
    if flags["tried"] == "run":
        return result
    return result._replace(remark=result.remark or f"not probed: {report['probe']['reason']}")


def with_pkg_config(package: str, combination: Combination) -> TrialResult:
    lib = combination.install.prefix / "lib"
    variables = combination.variables | {"PKG_CONFIG_PATH": f"{lib}/pkgconfig", "LD_LIBRARY_PATH": str(lib)}
    compiling, linking = (_run(["pkg-config", option, package], variables) for option in ("--cflags", "--libs"))
    if linking.returncode:
        return TrialResult("does not build", _telling_line(linking))
    compile_flags = ["-DBITS=32", *shlex.split(compiling.stdout)]
    return _built_and_run(combination, compile_flags, [*shlex.split(linking.stdout), "-lm"], variables)


def with_cmake(combination: Combination) -> TrialResult:
    language, prefix = "Fortran" if combination.is_fortran else "C", combination.install.prefix
    project = _CMAKE_PROJECT.format(languages=f"C {language}", language=language, source=combination.source)
    variables = combination.variables | {"CC": "gcc", "FC": "gfortran", "CMAKE_PREFIX_PATH": str(prefix)}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "CMakeLists.txt").write_text(project)
        return _steps([["cmake", "-GNinja", "."], ["ninja"]], ["./app"], variables, Path(folder))


def _built_and_run(
    combination: Combination, compile_flags: Sequence[str], link_flags: Sequence[str], variables: Mapping[str, str]
) -> TrialResult:
    compiler = combination.compiler
    openmp = ["-fopenmp"] if combination.threads == "openmp" else []
    # Clang may be installed without libomp; its code then runs on the runtime that the flags name.
    linking = [compiler, *(openmp if compiler != "clang" else []), "app.o", "-o", "app", *link_flags]
    build = [[compiler, *openmp, *compile_flags, "-c", combination.source, "-o", "app.o"], linking]
    with tempfile.TemporaryDirectory() as folder:
        return _steps(build, ["mpiexec", "-n", "2", "./app"] if combination.mpi else ["./app"], variables, Path(folder))


def _steps(build: list[list[str]], start: list[str], variables: Mapping[str, str], folder: Path) -> TrialResult:
    for command in build:
        if (done := _run(command, variables, folder)).returncode:
            return TrialResult("does not build", _telling_line(done))
    try:
        done = _run(start, variables, folder)
    except subprocess.TimeoutExpired:
        return TrialResult("wrong", "it hangs")
    is_right = not done.returncode and "all right" in done.stdout
    return TrialResult("right") if is_right else TrialResult("wrong", _telling_line(done))


def _run(
    command: Sequence[str], variables: Mapping[str, str], folder: Path | None = None
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, env=variables, cwd=folder, capture_output=True, errors="replace", timeout=_SECONDS, check=False
    )


def _telling_line(done: subprocess.CompletedProcess[str]) -> str:
    """The first that tells of an error, or else the last."""
    lines = (done.stdout + done.stderr).strip().splitlines() or [f"status {done.returncode}"]
    telling = (
        line for line in lines if any(word in line.lower() for word in ("wrong", "error", "signal", "undefined"))
    )
    return next(telling, lines[-1]).strip()[:160]
