"""How each framework is told to use oneDNN, and the variables that hold the libraries back."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mkldoctor.atlas.thread_pools import SIZING_VARIABLES

if TYPE_CHECKING:
    from mkldoctor.atlas.packages import Pin


class FrameworkSwitch(NamedTuple):
    module: str
    engines: tuple[str, ...]  # stems of the libraries that show that the framework is in a process
    names: tuple[str, ...]  # variables, or an attribute; the usual one first
    build_option: str
    operators: str  # some that it hands to oneDNN
    on_by_default: bool = True
    also_on_with: frozenset[str] = frozenset()  # CPU flags, of which any turns the default on
    is_inverted: bool = False  # 1 means off

    def is_off(self, value: str) -> bool:
        return value.lower() in ("1", "true") if self.is_inverted else means_off(value)

    @property
    def on_value(self) -> str:
        return "0" if self.is_inverted else "1"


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
# A TensorFlow built with --config=mkl reads this variable, and not the usual one.
TENSORFLOW_MKL_SWITCH = SWITCHES["tensorflow"]._replace(names=("TF_DISABLE_MKL",), on_by_default=True, is_inverted=True)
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
    *TENSORFLOW_MKL_SWITCH.names,
    *(name for names in ISA_CAPS.values() for name in names),
    *dict.fromkeys((*THREAD_COUNTS, *SIZING_VARIABLES)),
)


def switch_of(module: str, package: Pin | None) -> FrameworkSwitch:
    """The one that this build of the framework obeys. Intel's wheels and conda's `mkl_*` builds have their own."""
    if module == "tensorflow" and package:
        is_intels = package.name.lower().replace("_", "-").startswith("intel-tensorflow")
        if is_intels or package.build.startswith("mkl_"):
            return TENSORFLOW_MKL_SWITCH
    return SWITCHES[module]


def means_off(value: str) -> bool:
    return value.lower() in ("0", "false")
