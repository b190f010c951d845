import sys
from pathlib import Path

import pytest

import mkldoctor
from mkldoctor.runtime import smoke_reference
from tests.runtime.mini_onednn import calls, framework
from tests.sandbox import text_of

SMOKE = ("check", "--smoke")


@pytest.mark.parametrize(
    ("quantity", "tensor"), [("the convolution's gradient", "filters"), ("the dense layer's gradient", "dense")]
)
def test_the_reference_gradients_are_the_slopes_of_the_loss(quantity, tensor):
    def loss(step):
        given = smoke_reference.inputs(0)
        row = getattr(given, tensor)
        while isinstance(row[0], list):
            row = row[0]
        row[1] += step
        return sum(value * value for value in smoke_reference.network(given)["the output"])

    slope = smoke_reference.network(smoke_reference.inputs(0))[quantity][1]
    assert slope
    assert slope == pytest.approx((loss(1e-5) - loss(-1e-5)) / 2e-5, rel=1e-5)


def test_nothing_to_test(sandbox):
    sandbox.venv()
    report = sandbox.report(*SMOKE)
    assert report["exit"] == 3
    assert "has none of MXNet" in text_of(report)


def test_a_framework_that_hangs_or_does_not_load(sandbox):
    sandbox.venv()
    sandbox.write(sandbox.site / "torch/__init__.py", "import time; time.sleep(600)")
    assert "did not finish in time" in sandbox.finding("command-failed", *SMOKE, "--timeout", "0.5")["summary"]
    library = sandbox.library("elsewhere/libdnnl.so.3", ["dnnl_version"])
    sandbox.extension("torch._C", ["dnnl_version"], links=[library])
    sandbox.write(sandbox.site / "torch/__init__.py", "import torch._C")
    (finding,) = sandbox.problems(*SMOKE)
    sandbox.assert_cures(finding, "python -c 'import torch'")


@pytest.mark.wheels
def test_numpy_right_and_wrong(sandbox):
    sandbox.venv()
    sandbox.install("numpy==2.2.6")
    report = sandbox.report(*SMOKE)
    assert report["smoke"] == [{"framework": "NumPy", "outcome": "right", "usage": []}]
    assert (report["findings"], report["exit"]) == ([], 0)
    assert "--no-binary numpy" in text_of(
        sandbox.finding("other-blas", "run", "--expect", "mkl", "python", "-c", "import numpy, time; time.sleep(0.3)")
    )

    sandbox.variables["LD_PRELOAD"] = str(sandbox.library("liblazy.so", ["scipy_cblas_sgemm64_"]))
    finding = sandbox.finding("wrong-result", *SMOKE)
    assert "the float32 product" in text_of(finding)
    assert finding["fixes"][0]["commands"] == ["unset LD_PRELOAD"]


PADDLE_ON_THE_REFERENCE = """
import __main__, sys
sys.path += {path!r}
from mkldoctor.runtime import smoke_reference
class Tensor(list):
    reshape, tolist = lambda self, shape: self, list.copy
def network(paddle, *inputs):
    compute()
    return [Tensor(values) for values in smoke_reference.network(smoke_reference.Inputs(*inputs)).values()]
__main__.in_paddle = network
"""


def test_the_test_asks_for_onednn_unless_the_user_has_switched_it_off(sandbox):
    framework(sandbox, "paddle", "2.6.2")
    with (sandbox.site / "paddle/__init__.py").open("a") as module:
        module.write(PADDLE_ON_THE_REFERENCE.format(path=[str(Path(mkldoctor.__file__).parents[1]), *sys.path]))
    report = sandbox.report(*SMOKE)
    assert calls(report["smoke"][0]) == {"convolution": 2}
    assert [(finding["rule"], finding["severity"]) for finding in report["findings"]] == [("switched-off", "info")]
    sandbox.variables["FLAGS_use_mkldnn"] = "1"
    assert sandbox.report(*SMOKE)["findings"] == []
    sandbox.variables["FLAGS_use_mkldnn"] = "0"
    assert sandbox.finding("switched-off", *SMOKE)["severity"] == "error"
