import pytest

from tests.bench.blas import SMALL, blas
from tests.sandbox import text_of

# As much of PyTorch as bench uses. `mm` and `bmm` go to a BLAS, and `linear` logs as oneDNN does.
TORCH = """
import ctypes, math, os, types
__version__, float32 = "2.1.0", None
_C = types.SimpleNamespace(__file__=os.path.join(os.path.dirname(__file__), "libopenblas.so.0"))
sgemm = ctypes.CDLL(_C.__file__).cblas_sgemm

class empty:
    def __init__(self, shape, dtype=None):
        self.shape, self.values = shape, (ctypes.c_float * math.prod(shape))()
    def data_ptr(self): return ctypes.addressof(self.values)
    def numel(self): return len(self.values)
    def t(self, *axes): return self
    transpose = contiguous = t

def bmm(a, b):
    (batch, m, k), n = (1, *a.shape)[-3:], b.shape[-2]
    c, one, zero = empty((batch, m, n)), ctypes.c_float(1), ctypes.c_float(0)
    for at in range(batch):
        x, y, z = (ctypes.byref(t.values, 4 * at * t.numel() // batch) for t in (a, b, c))
        sgemm(101, 111, 112, m, n, k, one, x, k, y, k, zero, z, n)
    return c

def linear(a, b):
    if os.environ.get("ONEDNN_VERBOSE"):
        print("onednn_verbose,exec,cpu,inner_product,brgemm:avx2,forward_inference,,,,mb3ic29oc17,0.01", flush=True)
    (m, k), n = a.shape, b.shape[0]
    c = empty((m, n))
    c.values[:] = [sum(a.values[i * k + p] * b.values[j * k + p] for p in range(k)) for i in range(m) for j in range(n)]
    return c

mm, nn = bmm, types.SimpleNamespace(functional=types.SimpleNamespace(linear=linear))
"""


@pytest.fixture
def torch(sandbox):
    sandbox.venv()
    blas(sandbox, sandbox.site / "torch/libopenblas.so.0")
    return lambda more="": sandbox.write(sandbox.site / "torch/__init__.py", TORCH + more)


def back_ends(report):
    timings = ((race["batched"], timing) for race in report["races"] for timing in race["timings"])
    return {(batched, timing["call"]): timing["back_end"] for batched, timing in timings}


def test_each_call_is_given_the_back_end_that_it_used(sandbox, torch):
    torch()
    sandbox.write("torch.py", "raise SystemExit('the working folder is not the environment')")
    report = sandbox.report("bench", *SMALL, "torch")
    assert (report["status"], report["contestants"][0]["name"]) == ("healthy", "PyTorch 2.1.0")
    assert back_ends(report) == {
        (False, "mm"): "OpenBLAS",
        (False, "linear"): "oneDNN brgemm:avx2",
        (True, "bmm"): "OpenBLAS",
    }


def test_a_shape_that_is_huge_as_a_batch_is_timed_as_a_product_only(sandbox, torch):
    torch("nn.functional.linear = mm")
    report = sandbox.report("bench", "--shape", "20000,64,1", "torch")
    assert (report["exit"], [race["batched"] for race in report["races"]]) == (0, [False])
    assert "too large" in report["unknown"][0]["reason"]


def test_an_error_in_an_operation_is_quoted(sandbox, torch):
    torch("def bmm(a, b): raise RuntimeError('could not create a primitive')")
    finding = sandbox.finding("bench-failed", "bench", *SMALL, "torch")
    assert "raised RuntimeError in bmm at (3, 29, 17) as (batch, rows, columns)" in finding["summary"]
    assert "could not create a primitive" in text_of(finding)


def test_a_failed_import_is_traced_to_its_cause(sandbox, torch):
    torch()
    gone = sandbox.library("gone/libiomp5.so")
    blas(sandbox, sandbox.site / "torch/libopenblas.so.0", links=[gone])
    gone.unlink()
    assert "libiomp5.so" in text_of(sandbox.finding("library-not-found", "bench", *SMALL, "torch"))


@pytest.mark.wheels
def test_real_numpy_and_its_openblas(sandbox):
    sandbox.venv()
    sandbox.install("numpy==2.2.6")
    report = sandbox.report("bench", *SMALL, "--threads", "1", "numpy", sandbox.site / "numpy.libs")
    assert [(contestant["name"], contestant["threads"]) for contestant in report["contestants"]] == [
        ("NumPy 2.2.6", 1),
        ("OpenBLAS 0.3.29", 1),
    ]
    assert (report["status"], set(back_ends(report).values())) == ("healthy", {"OpenBLAS 0.3.29"})
