import json
import shutil

import pytest

from tests.load.little_mkl import LittleMkl
from tests.workshop import words


def test_preload_ignored(shop, mkl):
    shop.variables["LD_PRELOAD"] = f"{mkl.folder}/libmkl_core.so:{mkl.openmp}"
    finding = shop.finding("preload-ignored", "check")
    assert "libmkl_core.so.2" in words(finding)
    assert finding["fixes"][0]["commands"] == [f"export LD_PRELOAD={mkl.openmp}"]
    shop.variables["LD_PRELOAD"] = str(mkl.openmp)
    assert shop.troubles("check") == []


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
def test_variables(shop, mkl, name, value, rules):
    shop.variables[name] = value
    assert [finding["rule"] for finding in shop.troubles("check")] == rules


def test_a_release_that_obeys_the_debug_variable_is_quiet(shop):
    shop.venv()
    LittleMkl(shop, shop.prefix / "lib", "2019.0.0")
    shop.variables["MKL_DEBUG_CPU_TYPE"] = "5"
    assert shop.troubles("check") == []


def test_package_overlap_keeps_the_build_with_onednn(shop):
    shop.venv()
    shop.write(shop.site / "mxnet/__init__.py", "")
    onednn = shop.library(shop.site / "mxnet/libmkldnn.so.0")
    shop.record(
        "mxnet-mkl", "1.5.0", [onednn, shop.library(shop.site / "mxnet/libmxnet.so", source="char pad[9999] = {1};")]
    )
    assert shop.troubles("check") == []
    shop.record("mxnet", "1.5.0", [shop.library(shop.site / "mxnet/libmxnet.so")])
    finding = shop.finding("package-overlap", "check")
    remove, restore = finding["fixes"][0]["commands"]
    assert (finding["severity"], remove.split()[-1], restore.split()[-1]) == ("warning", "mxnet", "mxnet-mkl==1.5.0")


def test_pip_over_conda(shop, mkl):
    (shop.prefix / "pyvenv.cfg").write_text("")
    (shop.prefix / "bin/python").unlink()
    shutil.copy(shop.program("python3.11"), shop.prefix / "bin/python")
    files = [f"lib/{file.name}" for file in mkl.files.values()]
    shop.write(
        shop.prefix / "conda-meta/mkl-2024.2.2-h0_1.json", json.dumps({"files": files, "channel": "conda-forge"})
    )
    restore = shop.finding("package-overlap", "check")["fixes"][0]["commands"][-1]
    assert restore.endswith(f"--force-reinstall -p {shop.prefix} -c conda-forge mkl=2024.2.2=h0_1")
    shutil.rmtree(shop.site / "mkl-2024.2.2.dist-info")
    assert shop.troubles("check") == []
