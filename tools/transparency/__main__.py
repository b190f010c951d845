"""Run real programs alone and under `mkldoctor run`, and compare their output and outcome.

NAMES choose programs. They run in a conda-forge environment whose BLAS is MKL, which needs micromamba.
"""

from __future__ import annotations

import difflib
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

from tools.benchmark.measure import MKLDOCTOR

PACKAGES = (
    *("python=3.11", "libblas=*=*mkl", "numpy=2.4.6", "scipy=1.17.1", "scikit-learn=1.9.1", "joblib=1.6.0"),
    *("pytorch-cpu=2.13.0", "openmpi=5.0.11", "mpi4py=4.1.2", "r-base=4.6.1", "pytest=9.1.1", "hypothesis"),
)
_PYTEST = "python -m pytest -p no:cacheprovider -q -rA --show-capture=no --disable-warnings --pyargs"
PROGRAMS = {
    "numpy-tests": f"{_PYTEST} numpy.linalg.tests.test_linalg numpy.linalg.tests.test_regression"
    " -k 'TestCholesky or TestQR or TestLstsq or TestRegression'",
    "numpy-failing": f"{_PYTEST} numpy.linalg.tests.test_regression -k no_test_has_this_name",
    "sklearn-tests": f"{_PYTEST} sklearn.decomposition.tests.test_truncated_svd"
    " sklearn.cluster.tests.test_bisect_k_means sklearn.utils.tests.test_parallel",
    "joblib": "python pools.py joblib",
    "multiprocessing": "python pools.py multiprocessing",
    "dataloader": "python dataloader.py",
    "captured-torch": "sh -c 'python dataloader.py | sort'",
    "mpirun": "mpirun --allow-run-as-root --oversubscribe --mca btl self,sm -n 2 python ranks.py",
    "r": "Rscript regression.R",
}
_DURATION = re.compile(r" in \d+\.\d+s( \([\d:]+\))?")


class ProgramRun(NamedTuple):
    has_succeeded: bool
    lines: list[str]  # standard output and error, in their order


def alone(command: str, folder: str, variables: dict[str, str]) -> ProgramRun:
    done = _shell(f"exec {command} >&2", folder, variables)
    return ProgramRun(done.returncode == 0, _DURATION.sub("", done.stderr).splitlines())


def watched(command: str, folder: str, variables: dict[str, str]) -> tuple[ProgramRun, str]:
    """Also gives a line on what mkldoctor said."""
    done = _shell(f"exec {MKLDOCTOR} run --format json -- {command}", folder, variables)
    report = json.loads(done.stdout)
    calls = [f"{usage['calls']:,} {usage['library']} calls" for usage in report["usage"]]
    problems = [finding["rule"] for finding in report["findings"] if finding["severity"] != "info"]
    unknown = [gap["subject"] for gap in report["unknown"]]
    run = ProgramRun(done.returncode == 0, _DURATION.sub("", done.stderr).splitlines())
    return run, ", ".join([*calls, *problems, *unknown])


def _shell(line: str, folder: str, variables: dict[str, str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        line, shell=True, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(PROGRAMS)))
@click.option(
    "--env", "prefix", type=Path, default=Path.home() / ".cache" / "mkldoctor-transparency", help="Made if absent."
)
def main(names: tuple[str, ...], prefix: Path) -> None:
    if not prefix.exists():
        subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *PACKAGES], check=True)
    variables = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    variables |= {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "CONDA_PREFIX": str(prefix), "PYTHONHASHSEED": "0"}
    variables |= {"OMP_WAIT_POLICY": "passive"}  # spinning threads take very long on a machine that is shared
    same = 0
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(Path(__file__).with_name("programs"), folder, dirs_exist_ok=True)
        for name in names or PROGRAMS:
            same += _compare(name, folder, variables)
    click.echo(f"{same} of {len(names or PROGRAMS)} programs give the same output and outcome")
    if same < len(names or PROGRAMS):
        raise SystemExit(1)


def _compare(name: str, folder: str, variables: dict[str, str]) -> bool:
    started = time.monotonic()
    expected = alone(PROGRAMS[name], folder, variables)
    got, said = watched(PROGRAMS[name], folder, variables)
    if expected.has_succeeded == name.endswith("-failing"):
        raise click.ClickException("\n".join([f"{name} does not end as it should by itself:", *expected.lines[-20:]]))
    verdict = "same" if got == expected else "DIFFERENT"
    click.echo(f"{name:16} {verdict:9} {len(expected.lines):5} lines {time.monotonic() - started:4.0f} s   {said}")
    for line in list(difflib.unified_diff(expected.lines, got.lines, "alone", "under run", lineterm=""))[:20]:
        click.echo(f"  {line}")
    return got == expected


if __name__ == "__main__":
    main()
