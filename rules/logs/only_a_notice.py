"""The line is a notice, and no error.

TensorFlow announces oneDNN and the CPU's instructions at every start, the OpenMP runtimes print `OMP: Info` lines, and
frameworks say when they fall back to a plainer kernel. These are often the last words before an unrelated failure, and
so get the blame.

There is nothing to fix. If the program fails, the cause is elsewhere in its output.
"""

from dataclasses import dataclass
from typing import Literal

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable

rule = Rule(__name__)
patterns = PatternTable()

_QUIET_TENSORFLOW = ("TF_CPP_MIN_LOG_LEVEL", "1")
# What it says, what follows from it, and the variable that hides it.
_TOPICS = {
    "onednn on": ("TensorFlow is using oneDNN", "Results may differ in their last digits.", _QUIET_TENSORFLOW),
    "cpu features": (
        "the CPU has instructions that parts of TensorFlow do not use",
        "The heavy operations choose their code at run time.",
        _QUIET_TENSORFLOW,
    ),
    "fallback": ("oneDNN leaves one operation to a plainer kernel", "Results are right; float32 may be faster.", None),
    "openmp info": ("the OpenMP runtime describes its settings", "Results are not affected.", ("KMP_WARNINGS", "0")),
    "nnpack": ("PyTorch cannot use NNPACK, which is no part of MKL or oneDNN", "It uses other kernels.", None),
    "old cpu": ("a later MKL will drop CPUs without AVX", "This release still works on it.", None),
    "one thread": ("the launcher gives each worker one OpenMP thread", "Set OMP_NUM_THREADS for more.", None),
}


@dataclass(frozen=True)
class Notice(Message):
    topic: str

    @property
    def severity(self) -> Literal["info"]:
        return "info"


patterns.means(
    Notice("onednn on"),
    "custom operations are on",
    r"oneDNN custom operations are on",
    "oneDNN custom operations are on. You may see slightly different numerical results",
)
patterns.means(
    Notice("cpu features"),
    "binary is optimized",
    r"TensorFlow binary is optimized (?:with|to use)",
    "This TensorFlow binary is optimized to use available CPU instructions",
)
patterns.means(
    Notice("cpu features"),
    "not compiled to use|wasn't compiled to",
    r"(?:was not|wasn't) compiled to use",
    "Your CPU supports instructions that this TensorFlow binary was not compiled to use: AVX2 FMA",
)
patterns.means(
    Notice("fallback"),
    "falling back to the default eigen",
    r"oneDNN supports \w{1,20} only on",
    "oneDNN supports DT_HALF only on platforms with AVX512FP16. Falling back to the default Eigen-based implementation",
)
patterns.means(
    Notice("fallback"),
    "failed, switching to",
    r"mkldnn_\w{1,20} failed, switching to",
    "Warning: mkldnn_matmul failed, switching to BLAS gemm",
)
patterns.means(
    Notice("openmp info"), "omp: info #", r"OMP: Info #\d", "OMP: Info #276: omp_set_nested routine deprecated"
)
patterns.means(
    Notice("nnpack"),
    "initialize nnpack",
    r"Could not initialize NNPACK",
    "Could not initialize NNPACK! Reason: Unsupported hardware.",
)
patterns.means(
    Notice("old cpu"),
    "mkl warning",
    r"MKL WARNING: Support of Intel",
    "Intel MKL WARNING: Support of Intel(R) Streaming SIMD Extensions 4.2 enabled only processors has been deprecated.",
)
patterns.means(
    Notice("one thread"),
    "setting omp_num_threads",
    r"Setting OMP_NUM_THREADS environment variable for each",
    "Setting OMP_NUM_THREADS environment variable for each process to be 1 in default",
)


@rule.on(Notice)
def harmless(fact: Notice) -> Finding:
    meaning, consequence, silencer = _TOPICS[fact.topic]
    return rule.finding(
        fact,
        f"only a notice, not an error: {meaning}",
        evidence=[f"{consequence} No action is needed; if the program fails, the cause is elsewhere."],
        fixes=[silencer and fix("hide such notices", fact.setup.export(*silencer))],
    )
