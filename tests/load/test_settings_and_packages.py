import json
import shutil

import pytest

from tests.load.mini_mkl import MiniMkl
from tests.sandbox import text_of


def test_preload_ignored(sandbox, mkl):
    sandbox.variables["LD_PRELOAD"] = f"{mkl.folder}/libmkl_core.so:{mkl.openmp}"
    finding = sandbox.finding("preload-ignored", "check")
    assert "libmkl_core.so.2" in text_of(finding)
    assert finding["fixes"][0]["commands"] == [f"export LD_PRELOAD={mkl.openmp}"]
    sandbox.variables["LD_PRELOAD"] = str(mkl.openmp)
    assert sandbox.problems("check") == []


@pytest.mark.parametrize(
    ("name", "value", "rules"),
    [
        ("MKL_DEBUG_CPU_TYPE", "5", ["ineffective-variable"]),
        ("MKL_THREADING_LAYER", "OPENMP", ["ineffective-variable"]),
        ("MKL_THREADING_LAYER", "gnu", []),
        ("MKL_INTERFACE_LAYER", "64", ["ineffective-variable"]),
        ("MKL_INTERFACE_LAYER", "LP64", []),
        ("KMP_DUPLICATE_LIB_OK", "True", ["duplicate-openmp-allowed"]),
        ("KMP_DUPLICATE_LIB_OK", "FALSE", []),
    ],
)
def test_variables(sandbox, mkl, name, value, rules):
    sandbox.variables[name] = value
    assert [finding["rule"] for finding in sandbox.problems("check")] == rules


def test_a_release_that_obeys_the_debug_variable_is_quiet(sandbox):
    sandbox.venv()
    MiniMkl(sandbox, sandbox.prefix / "lib", "2019.0.0")
    sandbox.variables["MKL_DEBUG_CPU_TYPE"] = "5"
    assert sandbox.problems("check") == []


def test_package_overlap_keeps_the_build_with_onednn(sandbox):
    sandbox.venv()
    sandbox.write(sandbox.site / "mxnet/__init__.py", "")
    onednn = sandbox.library(sandbox.site / "mxnet/libmkldnn.so.0")
    sandbox.record(
        "mxnet-mkl",
        "1.5.0",
        [onednn, sandbox.library(sandbox.site / "mxnet/libmxnet.so", source="char pad[9999] = {1};")],
    )
    assert sandbox.problems("check") == []
    sandbox.record("mxnet", "1.5.0", [sandbox.library(sandbox.site / "mxnet/libmxnet.so")])
    finding = sandbox.finding("package-overlap", "check")
    remove, restore = finding["fixes"][0]["commands"]
    assert (finding["severity"], remove.split()[-1], restore.split()[-1]) == ("warning", "mxnet", "mxnet-mkl==1.5.0")


def test_pip_over_conda(sandbox, mkl):
    (sandbox.prefix / "pyvenv.cfg").write_text("")
    (sandbox.prefix / "bin/python").unlink()
    shutil.copy(sandbox.program("python3.11"), sandbox.prefix / "bin/python")
    files = [f"lib/{file.name}" for file in mkl.files.values()]
    sandbox.write(
        sandbox.prefix / "conda-meta/mkl-2024.2.2-h0_1.json", json.dumps({"files": files, "channel": "conda-forge"})
    )
    restore = sandbox.finding("package-overlap", "check")["fixes"][0]["commands"][-1]
    assert restore.endswith(f"--force-reinstall -p {sandbox.prefix} -c conda-forge mkl=2024.2.2=h0_1")
    shutil.rmtree(sandbox.site / "mkl-2024.2.2.dist-info")
    assert sandbox.problems("check") == []
