"""The failure that started the project, from the published wheels: MXNet meets another MKL-DNN."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.manual import assert_printed
from tests.sandbox import PYTHON, text_of

pytestmark = pytest.mark.wheels
LOAD = (
    """python -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])' "$(echo env/lib/*/site-packages/mxnet/libmxnet.so)" """
)


def test_mxnet_with_a_second_mkldnn_on_the_library_path(sandbox):
    sandbox.venv()
    sandbox.install("--no-deps", "mxnet-mkl==1.5.0")
    report = sandbox.report("check")
    assert report["findings"] == []
    assert {("MXNet", "1.5.0"), ("MKL-DNN", "0.19.0"), ("MKLML", "2019.5")} <= {
        (library["name"], library["version"]) for library in report["libraries"]
    }

    subprocess.run(
        [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            sandbox.folder / "newer",
            "mxnet-mkl==1.6.0",
        ],
        check=True,
    )
    stray = sandbox.write("local/lib/libmkldnn.so.0", (sandbox.folder / "newer/mxnet/libmkldnn.so.1").read_bytes())
    sandbox.shell(f"patchelf --remove-rpath {sandbox.site}/mxnet/libmxnet.so")  # as in a build from source
    shutil.rmtree(sandbox.site / "mxnet_mkl-1.5.0.dist-info")
    sandbox.variables["LD_LIBRARY_PATH"] = f"{stray.parent}:{sandbox.site}/mxnet"
    assert "undefined symbol: mkldnn_primitive_desc_query_memory_d" in sandbox.shell(LOAD).stderr

    finding = sandbox.finding("shadowed-library", "check")
    assert "needs mkldnn_primitive_desc_query_memory_d" in finding["evidence"][0]
    assert f"{stray} (MKL-DNN 1.0.4) is loaded, through LD_LIBRARY_PATH" in text_of(finding)
    shown = sandbox.doctor("check").stdout.replace(str(sandbox.folder), "/srv").replace(PYTHON, "python3.8")
    shown = re.sub(r"in \d+ libraries", "in 16 libraries", shown)  # the system's own count too
    assert_printed("README.md", 0, re.sub(r"venv, Python 3\.\d+", "venv, Python 3.8", shown))
    sandbox.assert_cures(finding, LOAD)
