"""The failure that started the project, from the published wheels: MXNet meets another MKL-DNN."""

import shutil
import subprocess
import sys

import pytest

from tests.workshop import CHECKOUT, PYTHON, words

pytestmark = pytest.mark.wheels
LOAD = (
    """python -c 'import ctypes, sys; ctypes.CDLL(sys.argv[1])' "$(echo env/lib/*/site-packages/mxnet/libmxnet.so)" """
)


def test_mxnet_with_a_second_mkldnn_on_the_library_path(shop):
    shop.venv()
    shop.install("--no-deps", "mxnet-mkl==1.5.0")
    report = shop.report("check")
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
            shop.folder / "newer",
            "mxnet-mkl==1.6.0",
        ],
        check=True,
    )
    stray = shop.write("local/lib/libmkldnn.so.0", (shop.folder / "newer/mxnet/libmkldnn.so.1").read_bytes())
    shop.shell(f"patchelf --remove-rpath {shop.site}/mxnet/libmxnet.so")  # as in a build from source
    shutil.rmtree(shop.site / "mxnet_mkl-1.5.0.dist-info")
    shop.variables["LD_LIBRARY_PATH"] = f"{stray.parent}:{shop.site}/mxnet"
    assert "undefined symbol: mkldnn_primitive_desc_query_memory_d" in shop.shell(LOAD).stderr

    finding = shop.finding("shadowed-library", "check")
    assert "needs mkldnn_primitive_desc_query_memory_d" in finding["evidence"][0]
    assert f"{stray} (MKL-DNN 1.0.4) is loaded, through LD_LIBRARY_PATH" in words(finding)
    shown = shop.doctor("check").stdout.replace(str(shop.folder), "/srv").replace(PYTHON, "python3.8")
    example = (CHECKOUT / "README.md").read_text().partition("$ mkldoctor check\n")[2].partition("```")[0]
    for line in example.splitlines()[1:]:
        assert " ".join(line.removesuffix("...").split()) in " ".join(shown.split())
    shop.assert_cures(finding, LOAD)
