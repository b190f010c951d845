"""Run real MKL releases under many values of their variables, and compare the files and verdicts with the model's."""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import stem
from mkldoctor.discovery.describe import Describer
from mkldoctor.load.roots import Root
from mkldoctor.load.simulate import Simulator
from mkldoctor.target import Target

RELEASES = ("2019.0", "2021.4.0", "2022.1.0", "2023.2.0", "2024.2.2", "2025.3.1", "2026.2.2")
SPELLINGS = {
    "MKL_THREADING_LAYER": (
        *("", "SEQUENTIAL", "sequential", "Sequential", "SEQ", "seq", "Seq", "SE", "SEQX", "SERIAL", "INTEL", "1"),
        *(
            "GNU",
            "gnu",
            "Gnu",
            "GNU ",
            "  GNU",
            '"GNU"',
            "'GNU'",
            'G"NU',
            "GNU TBB",
            "GNU,",
            "GNU,TBB",
            "GNU\t",
            "GNU\r",
        ),
        *("TBB", "tbb", "PGI", "pgi", " " * 40 + "GNU"),
    ),
    "MKL_INTERFACE_LAYER": (
        *("LP64", "ILP64", "ilp64", "Ilp64", " ILP64 ", '"ILP64"', "ILP", "ILP64X", "ILP64\r", "1", "GNU", "gnu"),
        *("GNU,LP64", "GNU, LP64", "LP64, GNU", "GNU,ILP64", "gnu,ILP64", "GNU, ILP64", "GNU ILP64", "GNU_ILP64"),
        *("ILP64,GNU", "ILP64 ,GNU", 'GNU,"ILP64"', "GNU,,ILP64", "GNU;ILP64", "ILP64,LP64", "X,Y,ILP64"),
    ),
    "MKL_CBWR": (
        *("COMPATIBLE", "compatible", "COMPATIBLE ", '"COMPATIBLE"', "BRANCH=COMPATIBLE", "COMPATIBLE,", "AUTO", "OFF"),
        *("COMPATIBLE,STRICT", "COMPATIBLE,  STRICT", "COMPATIBLE,strict", "STRICT,COMPATIBLE", "SSE2", "SSE3"),
        *("SSSE3", "SSE4_1", "SSE4_2", "SSE4_2,STRICT", "AVX", "AVX2", "AVX2,STRICT", "AVX512", "AVX512,STRICT"),
    ),
    "MKL_ENABLE_INSTRUCTIONS": ("SSE2", "SSE4_2", "sse4_2", "AVX", "AVX2", "AVX512"),
}
_CHOOSE_KERNELS = ("MKL_CBWR", "MKL_ENABLE_INSTRUCTIONS")
_PROGRAM = r"""
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
void dgemm_(), vdExp();
static int list(struct dl_phdr_info *file, size_t size, void *data) { puts(file->dlpi_name); return 0; }
int main(void) {
    long n = 2;  /* read alike as 32 and as 64 bits */
    double one = 1, a[4] = {1, 1, 1, 1}, b[4];
#ifdef BLAS
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, b, &n);
#endif
#ifdef VECTOR
    vdExp(n, a, b);
#endif
    return dl_iterate_phdr(list, NULL);
}
"""
# With these, MKL chooses as on Intel's processors, whoever made this one.
_AS_INTEL = """
int mkl_serv_intel_cpu_true(void) { return 1; }
void *mkl_serv_get_cpu_true(void) { return mkl_serv_intel_cpu_true; }  /* from 2025 */
"""
_CALLS = {"blas": ["-DBLAS"], "vector": ["-DVECTOR"], "both": ["-DBLAS", "-DVECTOR"]}


class Case(NamedTuple):
    variables: dict[str, str]
    calls: str = "both"
    as_intel: bool = False
    without: tuple[str, ...] = ()  # the stems of files that are taken away


def cases() -> Iterator[Case]:
    for name, values in SPELLINGS.items():
        for as_intel in (False, True) if name in _CHOOSE_KERNELS else (False,):
            yield from (Case({name: value}, as_intel=as_intel) for value in values)
    yield Case({"MKL_CBWR": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "SSE4_2"}, as_intel=True)
    yield Case({"MKL_CBWR": "SSE4_2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}, as_intel=True)
    for layer in ("", "INTEL", "SEQ", "Sequential", "PGI"):
        yield Case({"MKL_THREADING_LAYER": layer, "LD_PRELOAD": "libgomp.so.1"})
    for calls in _CALLS:
        for kernel in ("libmkl_def", "libmkl_vml_def", "libmkl_vml_cmpt"):
            yield Case({}, calls, without=(kernel,))
            yield Case({"MKL_CBWR": "COMPATIBLE"}, calls, without=(kernel,))
    tuned = tuple(f"libmkl_{kind}{kernel}" for kind in ("", "vml_") for kernel in ("avx512", "avx2", "mc3"))
    settings = [{"MKL_CBWR": value} for value in ("AUTO", "SSE4_2", "AVX2", "junk")]
    for variables in ({}, {"MKL_ENABLE_INSTRUCTIONS": "SSE4_2"}, *settings):
        yield Case(variables, as_intel=True, without=tuned)


class Installation:
    """A release from PyPI in a folder of its own, with programs that call it."""

    def __init__(self, release: str, folder: Path) -> None:
        self._folder = folder
        self._libraries = folder / "lib"
        pip = [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", sys.executable]
        subprocess.run([*pip, "--target", str(folder), f"mkl=={release}"], check=True)
        (dispatcher,) = self._libraries.glob(f"{mkl.RT}.so*")
        for name, flags in _CALLS.items():
            self._compile(name, _PROGRAM, *flags, f"-L{self._libraries}", f"-l:{dispatcher.name}")
        self._compile("as_intel.so", _AS_INTEL, "-shared", "-fPIC")

    def compare(self, case: Case) -> str | None:
        """How the model differs."""
        variables = {"LD_LIBRARY_PATH": str(self._libraries), **case.variables}
        if case.as_intel:
            variables["LD_PRELOAD"] = str(self._folder / "as_intel.so")
        hidden = [path for path in self._libraries.iterdir() if stem(path.name) in case.without]
        for path in hidden:
            path.rename(f"{path}.away")
        try:
            real, modelled = self._in_mkl(case, variables), self._in_the_model(case, variables)
        finally:
            for path in hidden:
                Path(f"{path}.away").rename(path)
        return None if real == modelled else f"MKL: {real or 'fails'}; model: {modelled or 'fails'}"

    def _in_mkl(self, case: Case, variables: dict[str, str]) -> list[str]:
        done = subprocess.run([self._folder / case.calls], env=variables, capture_output=True, text=True, check=False)
        return [] if done.returncode else _parts(re.findall(r"^/.*", done.stdout, re.M), case)

    def _in_the_model(self, case: Case, variables: dict[str, str]) -> list[str]:
        target = replace(Target.open(), variables=variables)
        if case.as_intel:
            target = replace(target, cpu=target.cpu._replace(vendor="GenuineIntel"))
        program = str(self._folder / case.calls)
        run = Simulator(Describer(target)).run(Root(case.calls, program, program))
        return [] if run.failures else _parts([loaded.path for loaded in run.process.loaded.values()], case)

    def _compile(self, name: str, source: str, *flags: str) -> None:
        command = ["gcc", "-std=gnu11", "-w", "-x", "c", "-", "-o", str(self._folder / name), *flags]
        subprocess.run(command, input=source, text=True, check=True)


def _parts(paths: list[str], case: Case) -> list[str]:
    """MKL opens the vector-math kernel for any call, and the model only for a program that needs it."""
    parts = sorted(stem(path) for path in paths if mkl.is_part(path))
    return [part for part in parts if case.calls != "blas" or "_vml_" not in part]


@click.command(help=__doc__)
@click.argument("releases", nargs=-1)
def main(releases: tuple[str, ...]) -> None:
    compared = disagreements = 0
    for release in releases or RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            installation = Installation(release, Path(folder))
            for case in cases():
                compared += 1
                if difference := installation.compare(case):
                    disagreements += 1
                    click.echo(f"{release} {case}\n  {difference}")
    click.echo(f"{compared:,} runs of {len(releases or RELEASES)} releases: {disagreements} disagreements")
    sys.exit(bool(disagreements))


if __name__ == "__main__":
    main()
