"""Build and run test programs with `mkldoctor flags`, in every combination, and with Intel's own defaults.

python -m tools.flags [--all] [PATTERN]...

A PATTERN such as 'pip-*' chooses among the MKLs. The combinations take turns at 32-bit and 64-bit integers; with --all
each gets both, which takes twice as long. It needs gcc, gfortran, clang, cmake, ninja, pkg-config, uv and micromamba.
The status is 1 if flags that mkldoctor gave did not build, or computed wrongly.
"""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from itertools import cycle, product
from pathlib import Path

import click

from tools.flags.installs import MPIS, MklInstall, mkl_installs, mpi_prefix
from tools.flags.trials import Combination, TrialResult, with_cmake, with_mkldoctor, with_pkg_config

DEFAULTS: dict[str, Callable[[Combination], TrialResult]] = {
    "pkg-config mkl-dynamic-lp64-iomp": partial(with_pkg_config, "mkl-dynamic-lp64-iomp"),
    "pkg-config mkl-sdl": partial(with_pkg_config, "mkl-sdl"),
    "MKLConfig.cmake": with_cmake,
}


def combinations(install: MklInstall, mpis: Sequence[Path]) -> Iterator[Combination]:
    """Of all but the width of integers."""
    linkings = (False, True) if install.has_archives else (False,)
    for static, compiler, threads in product(linkings, ("gcc", "clang", "gfortran"), ("none", "openmp", "tbb")):
        yield Combination(install, compiler, threads=threads, static=static)
    for mpi, wrapper in product(mpis, ("mpicc", "mpif90")):
        yield Combination(install, wrapper, parts="scalapack", mpi=mpi)
    if install.has_archives:
        yield from (Combination(install, "mpif90", static=True, parts="scalapack", mpi=mpi) for mpi in mpis)
    else:
        yield Combination(install, "gcc", static=True)
    yield Combination(install, "gfortran", parts="lapack95")


def with_widths(cases: Sequence[Combination], both: bool) -> list[Combination]:
    if both:
        return [case._replace(bits=bits) for case in cases for bits in (32, 64)]
    return [case._replace(bits=bits) for case, bits in zip(cases, cycle((32, 64)))]


def tally(title: str, trial: Callable[[Combination], TrialResult], cases: Sequence[Combination]) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for case, result in zip(cases, pool.map(trial, cases), strict=True):
            verdicts[result.verdict] += 1
            if result.remark:
                options = case.arguments if trial is with_mkldoctor else [case.compiler]
                where = " ".join([case.install.name, *([case.mpi.name] if case.mpi else []), *options])
                click.echo(f"  {where}: {result.verdict}: {result.remark}")
    click.echo(f"{title}: of {len(cases)}, {', '.join(f'{count} {word}' for word, count in verdicts.most_common())}")
    return verdicts


@click.command(help=__doc__)
@click.option("--all", "both_widths", is_flag=True, help="Try each combination with both widths of integer.")
@click.argument("patterns", nargs=-1)
def main(both_widths: bool, patterns: tuple[str, ...]) -> None:
    installs = list(mkl_installs(lambda name: any(fnmatch(name, pattern) for pattern in patterns or ["*"])))
    if not installs:
        raise click.UsageError("no MKL has such a name")
    mpis = [mpi_prefix(name) for name in MPIS]
    cases = [case for install in installs for case in combinations(install, mpis)]
    verdicts = tally("mkldoctor flags", with_mkldoctor, with_widths(cases, both_widths))
    packaged = [install for install in installs if any(install.prefix.glob("lib/pkgconfig/mkl-*.pc"))]
    for title, trial in DEFAULTS.items():
        tally(title, trial, [Combination(*pair) for pair in product(packaged, ("gcc", "gfortran"))])
    sys.exit(bool(verdicts["wrong"] or verdicts["does not build"]))


if __name__ == "__main__":
    main()
