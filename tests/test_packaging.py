"""Installed outside the checkout, the package is whole."""

import shutil
import subprocess

import pytest

import mkldoctor
from tests.sandbox import CHECKOUT

pytestmark = pytest.mark.wheels


@pytest.mark.parametrize("source", ["wheel", "git", "a clone without links"])
def test_it_runs_when_installed_from(sandbox, source):
    copy = sandbox.folder / "checkout"
    for name in ("mkldoctor", "rules"):
        shutil.copytree(CHECKOUT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    sandbox.venv()
    if source == "a clone without links":  # git writes where the link leads into a plain file
        (copy / "mkldoctor/rules").unlink()
        (copy / "mkldoctor/rules").write_text("../rules")
        sandbox.install(copy)
    elif source == "wheel":
        subprocess.run(
            ["uv", "build", "-q", "--out-dir", sandbox.folder / "dist"], cwd=copy, env=sandbox.variables, check=True
        )
        sandbox.install(*sandbox.folder.glob("dist/*.whl"))
    else:
        commit = "git init -q && git add . && git -c user.name=test -c user.email=test@example.org commit -qm all"
        subprocess.run(commit, shell=True, cwd=copy, check=True)
        sandbox.install(f"git+file://{copy}")
    shutil.rmtree(copy)
    assert mkldoctor.__version__ in sandbox.shell("env/bin/mkldoctor --version").stdout
    assert "No problems found" in sandbox.shell("env/bin/mkldoctor check").stdout
    assert "MKL 2018" in sandbox.shell("python -m mkldoctor explain cblas_gemm_s8u8s32").stdout
    assert "RPATH" in sandbox.shell("env/bin/mkldoctor explain shadowed-library").stdout
    assert (sandbox.site / "mkldoctor/py.typed").exists()
    assert not (sandbox.site / "rules").exists()
