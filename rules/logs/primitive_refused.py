"""oneDNN could not create or run one of its operations, which it calls primitives.

`could not create a primitive descriptor` means that it has no implementation for that data type, shape or device, most
often bfloat16 or float16 on a CPU without them. Without `descriptor`, an implementation was chosen and could not be
set up: a tensor is too large, or a security policy denies the executable memory that oneDNN generates its code in.

Use float32 or smaller inputs, or relax that one policy. From oneDNN 3.2, `ONEDNN_VERBOSE=all` gives the reason.
"""

from dataclasses import dataclass
from re import Match
from typing import Literal

from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Fix, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState

rule = Rule(__name__)
patterns = PatternTable()
_VERBOSE = Evidence.check_by(
    "export ONEDNN_VERBOSE=all", "makes oneDNN 3.2 and later print the shapes, types and its reason"
)


@dataclass(frozen=True)
class PrimitiveRefused(Message):
    has_one_cause = True

    step: Literal["descriptor", "create", "execute"]
    operation: str | None = None


@patterns.reads(
    "could not create a",
    r"could not create an? (?:([a-z ]{1,40}?) )?(primitive descriptor|descriptor)(?: iterator)?"
    r"(?: for (?:an?|the) ([\w ]{1,50}?) (?:prim|forw|back))?",
    "RuntimeError: could not create a primitive descriptor for a matmul primitive",
)
def _no_descriptor(match: Match[str], state: ReaderState) -> Message:
    return PrimitiveRefused("descriptor", match[3] or (match[1] if match[1] != "memory" else None))


patterns.means(
    PrimitiveRefused("create"),
    "could not create a primitive",
    r"could not create a primitive(?! desc)",
    "RuntimeError: could not create a primitive",
)
patterns.means(
    PrimitiveRefused("execute"),
    "could not execute a primitive",
    r"could not execute a primitive",
    "RuntimeError: could not execute a primitive",
)
patterns.means(
    PrimitiveRefused("descriptor"),
    "path needs the cpu",
    r"(?:bf16|fp16) path needs the cpu support",
    "RuntimeError: mkldnn_linear: bf16 path needs the cpu support avx512bw, avx512vl and avx512dq",
)


@rule.on(PrimitiveRefused)
def no_implementation(fact: PrimitiveRefused) -> Finding | None:
    if fact.step != "descriptor":
        return None
    return rule.finding(
        fact,
        f"oneDNN has no {fact.operation or 'such'} implementation for this data type, shape or device",
        evidence=[
            "The usual case is bfloat16 or float16 on a CPU without them; then an empty or mismatched shape.",
            _VERBOSE,
        ],
        fixes=[
            fix("compute in float32: call .float() on the model and its inputs, and turn autocast off"),
            fix("check that no dimension is zero, that the shapes agree, and that a GPU's driver is current"),
            _without_onednn(fact),
        ],
    )


@rule.on(PrimitiveRefused)
def executable_memory_denied(fact: PrimitiveRefused) -> Finding | None:
    if fact.step != "create":
        return None
    probe = "python3 -c 'import mmap; mmap.mmap(-1, 4096, prot=7)'"
    return rule.finding(
        fact,
        "a security policy denies oneDNN the executable memory that it generates its code in",
        evidence=[
            "systemd's MemoryDenyWriteExecute and SELinux's execmem rule do that.",
            Evidence.check_by(
                probe, "fails when run as the same service; if only very large inputs fail, it is their size"
            ),
        ],
        fixes=[
            fix("set MemoryDenyWriteExecute=no in that one service's unit, or allow execmem for its SELinux domain"),
            _without_onednn(fact),
        ],
        cautions=["Do not turn SELinux off: one permission for one service is enough."],
        variant="policy",
    )


@rule.on(PrimitiveRefused)
def too_large(fact: PrimitiveRefused) -> Finding | None:
    if fact.step == "descriptor":
        return None
    return rule.finding(
        fact,
        "a tensor is too large for oneDNN's kernel, or memory ran out",
        evidence=[Evidence.check("the same code works on a small input"), _VERBOSE],
        fixes=[
            fix("use smaller inputs: split the batch, or tile the image or signal"),
            fix("upgrade the framework, whose newer oneDNN may have lifted the limit"),
            _without_onednn(fact),
        ],
        variant="too-large",
    )


@rule.on(PrimitiveRefused)
def wrong_arguments(fact: PrimitiveRefused) -> Finding | None:
    if fact.step != "execute":
        return None
    return rule.finding(
        fact,
        "the primitive was run with a missing or mismatched memory argument, or on another engine's stream",
        evidence=[_VERBOSE],
        fixes=[fix("pass every argument that its descriptor lists, in the layout and on the engine that it asks for")],
    )


def _without_onednn(fact: PrimitiveRefused) -> Fix:
    if fact.clues.has(Clue.TENSORFLOW):
        return fix("do without oneDNN", fact.setup.export("TF_ENABLE_ONEDNN_OPTS", "0"))
    if fact.clues.has(Clue.PADDLE):
        return fix("do without oneDNN: pass enable_mkldnn=False")
    return fix("do without oneDNN; in PyTorch, set torch.backends.mkldnn.enabled = False")
