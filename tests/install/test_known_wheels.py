"""A wheel whose SHA-256 the atlas holds is judged without a download."""

import hashlib

import pytest

from mkldoctor.atlas.wheels import known_wheels
from mkldoctor.install.dependencies import metadata_of
from tests.install.projects import versions
from tests.install.wheelhouse import TO_PREFIX_LIB, pack

OLD, NEW = "2025.3.1", "2026.1.0"  # with libmkl_rt.so.2 and libmkl_rt.so.3


def known(version):
    return next((digest, wheel) for digest, wheel in known_wheels().items() if wheel.version == version)


def caller(sandbox, library, calls):
    linked = sandbox.library(f".built/{library}", calls)
    module = sandbox.extension("solver", calls, links=[linked], runpath=TO_PREFIX_LIB)
    files = {module.name: module.read_bytes()}
    module.unlink()
    return pack(sandbox.folder, "solver", "1.0", files)


def write_lock(sandbox, version, solver, host):
    digest, wheel = known(version)
    mkl = f'{{url = "http://{host}/{wheel.file_name}", hashes = {{sha256 = "{digest}"}}}}'
    own = f'{{path = "{solver.name}", hashes = {{sha256 = "{hashlib.sha256(solver.read_bytes()).hexdigest()}"}}}}'
    packages = [("mkl", version, mkl), ("solver", "1.0", own)]
    tables = (f'[[packages]]\nname = "{name}"\nversion = "{at}"\nwheels = [{file}]\n' for name, at, file in packages)
    sandbox.write("pylock.toml", 'lock-version = "1.0"\n' + "".join(tables))


@pytest.mark.parametrize(
    ("version", "library", "rules"),
    [
        (OLD, "libmkl_rt.so.2", []),
        (NEW, "libmkl_rt.so.2", ["soname-mismatch"]),
        (OLD, "libmkl_intel_lp64.so.2", ["mkl-layer-missing"]),
    ],
)
def test_a_locked_mkl_is_judged_from_the_atlas(sandbox, wheelhouse, version, library, rules):
    with wheelhouse.served("word") as (host, _):  # it has no MKL
        write_lock(sandbox, version, caller(sandbox, library, ["cblas_dgemm"]), host)
        report = sandbox.report("preinstall", "--env", "MKL_THREADING_LAYER=SEQUENTIAL", "pylock.toml")
    assert [finding["rule"] for finding in report["findings"]] == rules
    assert (report["exit"], versions(report)["mkl"]) == (len(rules), version)


@pytest.mark.parametrize(("is_same", "keep", "status"), [(True, [], 0), (False, [], 3), (True, ["--keep", "kept"], 3)])
def test_the_download_is_skipped_only_for_that_hash(sandbox, pip_or_uv, is_same, keep, status):
    """The index lists the wheel and its metadata, and does not have the wheel."""
    digest, wheel = known(OLD)
    for name, version in (("onemkl-license", OLD), ("intel-openmp", "2025.3.3"), ("tbb", "2022.3.1")):
        pip_or_uv.offer(name, version)
    link = f'<a href="{wheel.file_name}#sha256={digest if is_same else "0" * 64}" data-core-metadata="true">mkl</a>'
    sandbox.write("index/mkl/index.html", link)
    sandbox.write(f"index/mkl/{wheel.file_name}.metadata", metadata_of(wheel))
    sandbox.variables["PIP_NO_INDEX"] = "0"
    sandbox.write("uv.toml", f"find-links = ['{pip_or_uv.index}']\n")
    with pip_or_uv.served("word") as (host, asked):
        sandbox.write("pins.txt", f"--index-url http://me:word@{host}/\nmkl\n")
        report = sandbox.report("preinstall", "--env", "MKL_THREADING_LAYER=SEQUENTIAL", "-r", "pins.txt", *keep)
    assert (report["exit"], f"/mkl/{wheel.file_name}" in asked) == (status, bool(status)), report["unknown"]
    assert status or {"mkl", "tbb"} <= versions(report).keys()
