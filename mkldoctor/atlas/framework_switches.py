"""How each framework is told to use oneDNN, and the variables that hold the libraries back."""

from __future__ import annotations

from typing import NamedTuple


class FrameworkSwitch(NamedTuple):
    module: str
    engines: tuple[str, ...]  # stems of the libraries that show that the framework is in a process
    names: tuple[str, ...]  # variables, or an attribute; the usual one first
    build_option: str
    operators: str  # some that it hands to oneDNN
    on_by_default: bool = True
    also_on_with: frozenset[str] = frozenset()  # CPU flags, of which any turns the default on


TORCH_FLAG = "torch.backends.mkldnn.enabled"
SWITCHES = {
    switch.module: switch
    for switch in (
        FrameworkSwitch(
            "mxnet",
            ("libmxnet",),
            ("MXNET_MKLDNN_ENABLED", "MXNET_ONEDNN_ENABLED"),
            "USE_MKLDNN=1 (from 2.0: USE_ONEDNN=1)",
            "Convolution, FullyConnected, Pooling and BatchNorm on float32; dot goes to BLAS",
        ),
        FrameworkSwitch(
            "paddle",
            ("libpaddle", "core_avx", "libpaddle_inference"),
            ("FLAGS_use_mkldnn", "FLAGS_use_onednn"),
            "-DWITH_MKL=ON",
            "conv2d, pool2d and matmul on float32, in static mode only",
            on_by_default=False,
        ),
        FrameworkSwitch(
            "tensorflow",
            ("libtensorflow_framework",),
            ("TF_ENABLE_ONEDNN_OPTS",),
            "--config=mkl",
            "convolutions, pooling and matrix products on float32 and bfloat16",
            on_by_default=False,
            also_on_with=frozenset({"avx512_vnni", "avx512_bf16", "avx_vnni", "amx_tile"}),
        ),
        FrameworkSwitch(
            "torch",
            ("libtorch_cpu",),
            (TORCH_FLAG,),
            "USE_MKLDNN=1",
            "convolutions that are neither tiny nor float64, and bfloat16 products; float32 products go to BLAS",
        ),
    )
}
TENSORFLOW_OPTS_IN_UNTIL = (2, 9)
MXNET_SAYS_ONEDNN_FROM = (2,)
MXNET_HAS_ONEDNN_FROM = (1, 7)  # on PyPI; before that, only the packages whose names end in `mkl` have it

# How the variables of MKL, oneDNN and the OpenMP runtimes start.
VARIABLE_PREFIXES = ("MKL_", "KMP_", "OMP_", "GOMP_", "DNNL_", "ONEDNN_", "MKLDNN_")
ISA_CAPS = {
    "onednn": ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "MKLDNN_MAX_CPU_ISA"),
    "mkl": ("MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR"),
}
THREAD_COUNTS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "TF_NUM_INTRAOP_THREADS")
MXNET_DEBUG = ("MXNET_MKLDNN_DEBUG", "MXNET_ONEDNN_DEBUG")
STEERING = (
    *(name for switch in SWITCHES.values() for name in switch.names),
    *(name for names in ISA_CAPS.values() for name in names),
    *THREAD_COUNTS,
)


def means_off(value: str) -> bool:
    return value.lower() in ("0", "false")
