import sys
from pathlib import Path

import pytest

import mkldoctor
from mkldoctor.gather.run import reference
from tests.run.little_onednn import calls, framework
from tests.workshop import words

SMOKE = ("check", "--smoke")


@pytest.mark.parametrize(
    ("quantity", "tensor"), [("the convolution's gradient", "filters"), ("the dense layer's gradient", "dense")]
)
def test_the_reference_gradients_are_the_slopes_of_the_loss(quantity, tensor):
    def loss(step):
        given = reference.inputs(0)
        row = getattr(given, tensor)
        while isinstance(row[0], list):
            row = row[0]
        row[1] += step
        return sum(value * value for value in reference.network(given)["the output"])

    slope = reference.network(reference.inputs(0))[quantity][1]
    assert slope
    assert slope == pytest.approx((loss(1e-5) - loss(-1e-5)) / 2e-5, rel=1e-5)


def test_nothing_to_test(shop):
    shop.venv()
    report = shop.report(*SMOKE)
    assert report["exit"] == 3
    assert "has none of MXNet" in words(report)


def test_a_framework_that_hangs_or_does_not_load(shop):
    shop.venv()
    shop.write(shop.site / "torch/__init__.py", "import time; time.sleep(600)")
    assert "did not finish in time" in shop.finding("command-failed", *SMOKE, "--timeout", "0.5")["summary"]
    library = shop.library("elsewhere/libdnnl.so.3", ["dnnl_version"])
    shop.extension("torch._C", ["dnnl_version"], links=[library])
    shop.write(shop.site / "torch/__init__.py", "import torch._C")
    (finding,) = shop.troubles(*SMOKE)
    shop.assert_cures(finding, "python -c 'import torch'")


@pytest.mark.wheels
def test_numpy_right_and_wrong(shop):
    shop.venv()
    shop.install("numpy==2.2.6")
    report = shop.report(*SMOKE)
    assert report["smoke"] == [{"framework": "NumPy", "outcome": "right", "usage": []}]
    assert (report["findings"], report["exit"]) == ([], 0)
    assert "--no-binary numpy" in words(
        shop.finding("other-blas", "run", "--expect", "mkl", "python", "-c", "import numpy, time; time.sleep(0.3)")
    )

    shop.variables["LD_PRELOAD"] = str(shop.library("liblazy.so", ["scipy_cblas_sgemm64_"]))
    finding = shop.finding("wrong-result", *SMOKE)
    assert "the float32 product" in words(finding)
    assert finding["fixes"][0]["commands"] == ["unset LD_PRELOAD"]


PADDLE_ON_THE_REFERENCE = """
import __main__, sys
sys.path += {path!r}
from mkldoctor.gather.run import reference
class Tensor(list):
    reshape, tolist = lambda self, shape: self, list.copy
def network(paddle, *inputs):
    compute()
    return [Tensor(values) for values in reference.network(reference.Inputs(*inputs)).values()]
__main__.in_paddle = network
"""


def test_the_test_asks_for_onednn_unless_the_user_has_switched_it_off(shop):
    framework(shop, "paddle", "2.6.2")
    with (shop.site / "paddle/__init__.py").open("a") as module:
        module.write(PADDLE_ON_THE_REFERENCE.format(path=[str(Path(mkldoctor.__file__).parents[1]), *sys.path]))
    report = shop.report(*SMOKE)
    assert calls(report["smoke"][0]) == {"convolution": 2}
    assert [(one["rule"], one["severity"]) for one in report["findings"]] == [("switched-off", "info")]
    shop.variables["FLAGS_use_mkldnn"] = "1"
    assert shop.report(*SMOKE)["findings"] == []
    shop.variables["FLAGS_use_mkldnn"] = "0"
    assert shop.finding("switched-off", *SMOKE)["severity"] == "error"
