"""What frameworks open at run time, which no ELF header says."""

from __future__ import annotations

from typing import NamedTuple


class Opens(NamedTuple):
    pattern: str  # relative to the package's folder; the first match is opened, and none is no failure
    is_global: bool = False
    lazy: bool = False  # and not before the first computation


class Framework(NamedTuple):
    module: str
    title: str
    opens: tuple[Opens, ...] = ()  # on import, in order
    cores: tuple[str, ...] = ()  # where MKL or oneDNN may be linked in
    prefers_library_path: bool = False  # looks for its own library in LD_LIBRARY_PATH first


FRAMEWORKS = {
    framework.module: framework
    for framework in (
        Framework(
            "mxnet",
            "MXNet",
            (Opens("libmxnet.so"), Opens("../../lib/libmxnet.so"), Opens("../../build/libmxnet.so")),
            ("libmxnet.so",),
            prefers_library_path=True,
        ),
        Framework(
            "torch",
            "PyTorch",
            (Opens("lib/libtorch_global_deps.so", is_global=True), Opens("_C.*so")),
            ("lib/libtorch_cpu.so",),
        ),
        Framework(
            "paddle",
            "PaddlePaddle",
            (
                Opens("base/libpaddle.so"),
                Opens("fluid/libpaddle.so"),
                Opens("fluid/core_avx.so"),
                Opens("libs/libmklml_intel.so", lazy=True),
            ),
        ),
        Framework(
            "tensorflow",
            "TensorFlow",
            (Opens("python/platform/_pywrap_cpu_feature_guard.so"), Opens("python/_pywrap_tensorflow_internal.so")),
            ("libtensorflow_framework.so.2", "libtensorflow_cc.so.2"),
        ),
        Framework("mkl", "mkl-service", (Opens("_mklinit*.so", is_global=True), Opens("_py_mkl_service*.so"))),
        Framework("numpy", "NumPy"),
        Framework("scipy", "SciPy"),
        Framework("jaxlib", "JAX", cores=("libjax_common.so", "xla_extension.so")),
        Framework("ctranslate2", "CTranslate2", cores=("../ctranslate2.libs/libctranslate2*",)),
        Framework("openvino", "OpenVINO", cores=("libs/libopenvino_intel_cpu_plugin.so",)),
        Framework("faiss", "faiss"),
    )
}

# By package: an extension module that its import needs before others.
FIRST_EXTENSIONS = {
    "numpy": "*core/_multiarray_umath.*so",
    "scipy": "_lib/_ccallback_c.*so",
    "sklearn": "__check_build/_check_build.*so",
    "torch": "_C.*so",
    "numba": "_helperlib.*so",
    "numexpr": "interpreter.*so",
    "mkl": "_py_mkl_service.*so",
    "mkl_fft": "_pydfti.*so",
    "mkl_random": "mklrand.*so",
}


class LayerSwitch(NamedTuple):
    """A variable that makes a package insist on a layer that it otherwise does without."""

    module: str
    variable: str
    values: tuple[str, ...]  # in lower case
    extension: str  # the layer, relative to the package's folder
    opens_first: str | None = None  # the stem of a library of the layer that Python code opens by name before it
    opener: str = ""  # that code


LAYER_SWITCHES = (
    LayerSwitch(
        "numba", "NUMBA_THREADING_LAYER", ("tbb", "safe"), "np/ufunc/tbbpool.*so", "libtbb", "np/ufunc/parallel.py"
    ),
    LayerSwitch("numba", "NUMBA_THREADING_LAYER", ("omp",), "np/ufunc/omppool.*so"),
)

MKL_SERVICE_INIT = "_mklinit"
