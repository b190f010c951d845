import json

import pytest

from mkldoctor.atlas.framework_switches import TORCH_FLAG
from mkldoctor.runtime.run_context import RunContext
from mkldoctor.target.cpu import Cpu
from tests.runtime.mini_onednn import framework, onednn, program
from tests.sandbox import text_of

EXPECT = ("run", "--expect", "onednn")
NET = ("python", "net.py")
COMPUTES = "DNNL_VERBOSE=1 python net.py | grep ,exec,"


@pytest.fixture
def mxnet(sandbox):
    framework(sandbox, "mxnet", "1.9.1")
    sandbox.write("net.py", "import mxnet\nmxnet.compute()\n")
    return sandbox


def test_a_variable_switches_it_off(mxnet):
    mxnet.variables["MXNET_MKLDNN_ENABLED"] = "0"
    finding = mxnet.finding("switched-off", *EXPECT, "--expect", "onednn:convolution", *NET)
    assert finding["severity"] == "error"
    assert "MXNET_MKLDNN_ENABLED=0" in finding["summary"]
    mxnet.assert_cures(finding, COMPUTES)
    assert mxnet.finding("switched-off", "run", *NET)["severity"] == "warning"


def test_switches_that_this_framework_does_not_read_are_not_blamed(mxnet):
    mxnet.variables |= {"MXNET_ONEDNN_ENABLED": "0", "TF_ENABLE_ONEDNN_OPTS": "0"}
    assert mxnet.problems(*EXPECT, *NET) == []
    mxnet.write("net.py", "import mxnet, os  # os.environ['MXNET_MKLDNN_ENABLED'] = '0'\n")
    finding = mxnet.finding("kernel-not-called", *EXPECT, *NET)
    assert "libdnnl.so.2" in text_of(finding)
    assert not finding["fixes"][0]["commands"]
    assert mxnet.problems("run", *NET) == []


def test_the_script_itself_switches_it_off(mxnet):
    script = mxnet.write(
        "net.py", "import os\nos.environ['MXNET_MKLDNN_ENABLED'] = '0'\nimport mxnet\nmxnet.compute()\n"
    )
    finding = mxnet.finding("switched-off", *EXPECT, *NET)
    assert f"{script}:2" in text_of(finding)
    mxnet.assert_cures(finding, COMPUTES)


def test_a_job_script_switches_it_off_in_an_environment_that_is_not_active(mxnet):
    del mxnet.variables["VIRTUAL_ENV"]
    mxnet.variables["PATH"] = mxnet.variables["PATH"].partition(":")[2]
    mxnet.write("job.sh", "export MXNET_MKLDNN_ENABLED=0\nenv/bin/python net.py\n")
    mxnet.assert_cures(mxnet.finding("switched-off", *EXPECT, "sh", "job.sh"), "DNNL_VERBOSE=1 sh job.sh | grep ,exec,")


def test_pytorchs_attribute(sandbox):
    framework(sandbox, "torch", "2.5.0")
    sandbox.write("net.py", f"import torch\ndef plain():\n    {TORCH_FLAG} = False\n")
    sandbox.shell(*sandbox.finding("switched-off", *EXPECT, *NET)["fixes"][0]["commands"])
    assert f"{TORCH_FLAG} = True" in (sandbox.folder / "net.py").read_text()


def test_paddle_is_off_until_asked_and_ignores_the_flag_in_eager_mode(sandbox):
    framework(sandbox, "paddle", "2.6.2")
    sandbox.write("net.py", "import paddle\npaddle.enable_static()\npaddle.compute()\n")
    sandbox.assert_cures(sandbox.finding("switched-off", *EXPECT, *NET), COMPUTES)
    assert sandbox.problems("run", *NET) == []
    sandbox.variables["FLAGS_use_mkldnn"] = "1"
    sandbox.write("net.py", "import paddle\npaddle.enable_static()\n")
    sandbox.finding("kernel-not-called", *EXPECT, *NET)
    sandbox.write("net.py", "import paddle\npaddle.compute\n")
    assert "eager" in sandbox.finding("switch-ignored", *EXPECT, *NET)["summary"]


def test_the_gemm_that_tensorflow_always_calls_does_not_count_while_it_is_off(sandbox):
    framework(sandbox, "tensorflow", "2.16.1")
    sandbox.write("net.py", "import tensorflow\ntensorflow._engine.execute(b'gemm_api')\n")
    sandbox.variables["TF_ENABLE_ONEDNN_OPTS"] = "0"
    assert "export TF_ENABLE_ONEDNN_OPTS=1" in text_of(sandbox.finding("switched-off", *EXPECT, *NET))
    sandbox.variables["TF_ENABLE_ONEDNN_OPTS"] = "1"
    assert sandbox.problems(*EXPECT, *NET) == []


@pytest.mark.parametrize(("flags", "is_off"), [({"avx2"}, True), ({"avx2", "avx_vnni"}, False)])
def test_tensorflows_default_goes_by_the_cpu(flags, is_off):
    assert bool(RunContext(frameworks={"tensorflow": None}, cpu=Cpu(flags=frozenset(flags))).switched_off) == is_off


@pytest.mark.parametrize(
    ("package", "version", "other"),
    [("mxnet", "1.5.1.post0", "mxnet-mkl==1.5.1"), ("mxnet-native", "1.8.0", "mxnet==1.8.0"), ("mxnet", "1.9.1", None)],
)
def test_a_build_without_it(sandbox, package, version, other):
    framework(sandbox, "mxnet", version, package=package, with_onednn=False)
    sandbox.variables["MXNET_MKLDNN_ENABLED"] = "0"
    first = sandbox.finding("built-without", *EXPECT, "python", "-c", "import mxnet")["fixes"][0]
    assert first["commands"][-1].endswith(other) if other else "USE_MKLDNN=1" in first["summary"]


def test_programs_that_are_gone_at_once(sandbox):
    sandbox.finding("built-without", *EXPECT, "true")
    program(sandbox)
    assert "libdnnl.so.2" in text_of(sandbox.finding("kernel-not-called", *EXPECT, "sh", "-c", "./app"))
    program(sandbox, "deconvolution")
    finding = sandbox.finding("kernel-not-called", "run", "--expect", "onednn:convolution", "./app")
    assert "only deconvolution" in finding["summary"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("python net.py > out.txt", "out.txt"),
        ("python net.py | wc", "a pipe"),
        ("env -u DNNL_VERBOSE python net.py", "DNNL_VERBOSE"),
    ],
)
def test_what_could_not_be_heard_is_unknown(mxnet, line, reason):
    report = mxnet.report(*EXPECT, "sh", "-c", line)
    assert (report["findings"], report["exit"]) == ([], 3)
    assert reason in json.dumps(report["unknown"])


def test_a_build_without_verbose_mode_is_unknown(sandbox):
    program(sandbox, "eltwise", library=onednn(sandbox, "lib/libdnnl.so.2", "WITHOUT_VERBOSE"))
    report = sandbox.report(*EXPECT, "./app")
    assert (report["findings"], report["exit"]) == ([], 3)
    assert "without verbose mode" in text_of(report)


def test_conda_chose_another_blas(sandbox):
    sandbox.variables["CONDA_PREFIX"] = str(sandbox.prefix)
    blas = sandbox.library("env/lib/libopenblas.so.0", ["cblas_sgemm"])
    sandbox.program("app", ["cblas_sgemm"], links=[blas], runpath=str(blas.parent))
    for name, files in {
        "libblas-3.9.0-20_linux64_openblas": [],
        "libopenblas-0.3.25-h0_0": ["lib/libopenblas.so.0"],
    }.items():
        sandbox.write(f"env/conda-meta/{name}.json", json.dumps({"files": files, "channel": "conda-forge"}))
    finding = sandbox.finding("other-blas", "run", "--expect", "mkl", "./app")
    assert "OpenBLAS" in finding["summary"]
    assert "-c conda-forge 'libblas=3.9.0=*mkl' && " in finding["fixes"][0]["commands"][0]
    sandbox.finding("built-without", *EXPECT, "./app")


def test_the_blas_of_a_bystander_is_not_blamed(sandbox):
    framework(sandbox, "torch", "2.5.0")
    blas = sandbox.library(sandbox.site / "numpy.libs/libopenblas64_.so")
    sandbox.finding(
        "built-without", "run", "--expect", "mkl", "python", "-c", f"import ctypes; ctypes.CDLL('{blas}'); import torch"
    )
