"""The line is a notice, and no error.

TensorFlow announces oneDNN and the CPU's instructions at every start, the OpenMP runtimes print `OMP: Info` lines, and
frameworks say when they fall back to a plainer kernel. These are often the last words before an unrelated failure, and
so get the blame.

There is nothing to fix. If the program fails, the cause is elsewhere in its output.
"""

from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.logs.run_messages import Notice

rule = Rule(__name__)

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


@rule.on(Notice)
def harmless(fact: Notice) -> Finding:
    meaning, consequence, silencer = _TOPICS[fact.topic]
    return rule.finding(
        fact,
        f"only a notice, not an error: {meaning}",
        evidence=[f"{consequence} No action is needed; if the program fails, the cause is elsewhere."],
        fixes=[silencer and fix("hide such notices", fact.setup.export(*silencer))],
    )
