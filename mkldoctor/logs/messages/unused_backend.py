"""Signs that a program was built without a math library, or does not get its fast path."""

from __future__ import annotations

import re
from collections.abc import Hashable
from re import Match
from typing import Literal

from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

patterns = PatternTable()
_BACKEND = r"(?:Intel )?(MKL-?DNN|MKL_DNN|MKLML|MKL|oneDNN|DNNL|LAPACK|BLAS|OpenMP)\b"
_PROJECTS = {"PyTorch": r"ATen|[Tt]orch", "PaddlePaddle": "Paddle", "MXNet": "(?i)mxnet", "CTranslate2": "GEMM backend"}


@frozen
class BackendMissing(Message):
    """A framework says that it has no oneDNN or MKL."""

    live_topic = "runtime"
    has_one_cause = True

    backend: str
    project: str | None = None


@patterns.reads(
    "compiled with|built with",
    rf"(?i)(?:not|n't) (?:been )?(?:compiled|built) with {_BACKEND}",
    "RuntimeError: fft: ATen not compiled with MKL support",
)
@patterns.reads(
    "compiled without|built without",
    rf"(?i)(?:compiled|built) without {_BACKEND}",
    "RuntimeError: Calling torch.geqrf on a CPU tensor: PyTorch was built without LAPACK",
)
@patterns.reads(
    "compile with|compiling pytorch",
    rf"(?i)(?:please (?:re-?)?compile|requires compiling PyTorch) with {_BACKEND}",
    "RuntimeError: Calling torch.linalg.lu_factor on a CPU tensor requires compiling PyTorch with LAPACK.",
)
@patterns.reads(
    "is disabled|not enabled|not available|in compil",
    rf"(?i)(?<![\w-]){_BACKEND} "
    r"(?:build is disabled|(?:support )?is not (?:enabled|available)|library not found in compil)",
    "RuntimeError: MKL-DNN build is disabled",
)
@patterns.reads("gemm backend", r"No \w{0,8}(GEMM) backend", "RuntimeError: No SGEMM backend on CPU")
@patterns.reads("\u2716 mkldnn|\u2716 onednn", "\u2716 (MKLDNN|ONEDNN)", "[\u2716 CUDA, \u2716 MKLDNN, \u2714 OPENMP]")
def _backend_missing(match: Match[str], state: ReaderState) -> Message | None:
    if "skip" in match.string.lower():  # a test suite's reason
        return None
    project = next((name for name, sign in _PROJECTS.items() if re.search(sign, match.string)), None)
    return BackendMissing("any matrix library" if match[1] == "GEMM" else match[1], project)


@frozen
class SlowPathSign(Message):
    """No error, but what people paste when MKL is slow or unused."""

    sign: Literal["generic kernels", "cpu type forced", "mkl not chosen"]
    in_banner: bool = False  # every verbose log from such a CPU starts that way

    @property
    def severity(self) -> Literal["warning"]:
        return "warning"

    @property
    def variant(self) -> Hashable:
        return self.sign

    @property
    def is_aside(self) -> bool:
        return True


patterns.means(
    SlowPathSign("generic kernels"),
    "_def_|libmkl_def",
    r"\bmkl_[a-z]{1,10}_def_\w|\d ?%.{0,200}libmkl_def\.so",
    "41.20%  python  libmkl_def.so  [.] mkl_blas_def_dgemm_kernel_zen",
)
patterns.means(
    SlowPathSign("generic kernels"),
    "mkl_serv_intel_cpu",
    r"mkl_serv_intel_cpu_true",
    "int mkl_serv_intel_cpu_true() { return 1; }",
)
patterns.means(
    SlowPathSign("generic kernels", in_banner=True),
    "architecture processors",
    r"architecture Intel\(R\) Architecture processors",
    "MKL_VERBOSE oneMKL 2024.0 Product build 20231011 for Intel(R) 64 architecture Intel(R) Architecture processors",
)
patterns.means(
    SlowPathSign("cpu type forced"), "mkl_debug_cpu_type", r"MKL_DEBUG_CPU_TYPE\W{1,6}\d", "export MKL_DEBUG_CPU_TYPE=5"
)
patterns.means(
    SlowPathSign("mkl not chosen"),
    "use intel mkl",
    r"Use Intel MKL: false",
    "[ctranslate2] [thread 7] [info]  - Use Intel MKL: false",
)
