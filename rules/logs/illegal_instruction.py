"""A binary uses an instruction that this CPU lacks, or that a virtual machine hides.

The process dies with `Illegal instruction`, or a framework says that it was compiled for AVX. MKL and oneDNN choose
their code for the CPU at run time and are seldom at fault; the code around them is compiled for a fixed baseline.

Use a build with a lower baseline, pass the host's CPU through to the virtual machine, or rebuild without
`-march=native`.
"""

from dataclasses import dataclass
from re import Match

from mkldoctor.atlas.packages import CONDA_OPENBLAS
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.message import Message
from mkldoctor.logs.patterns import PatternTable, ReaderState
from mkldoctor.rules.fixes import installs

rule = Rule(__name__)
patterns = PatternTable()
_FLAGS = "grep -m1 flags /proc/cpuinfo | grep -oE 'sse4_2|avx\\w*|fma'"


@dataclass(frozen=True)
class IllegalInstruction(Message):
    has_one_cause = True

    needs: str | None = None  # `AVX2`, `x86-64-v2`
    by_mkl: bool = False


patterns.means(
    IllegalInstruction(),
    "illegal instruction|sigill|illegal hardware|invalid opcode|code 132|code: 132|signal 4|isa level|illegal operand",
    r"(?<!an )[Ii]llegal (?:hardware )?[Ii]nstruction|\bSIGILL\b|trap invalid opcode|exit(?:ed with)? code:? 132\b"
    r"|by signal 4\b|CPU ISA level is lower|cause 'illegal operand",
    "Illegal instruction (core dumped)",
)
patterns.means(
    IllegalInstruction("SSE4.2", by_mkl=True),
    "minimum requirements",
    r"meet the minimum requirements for use of the I",
    "Intel MKL FATAL ERROR: This system does not meet the minimum requirements for use of the "
    "Intel(R) Math Kernel Library.",
)


@patterns.reads(
    "was compiled to use",
    r"was compiled to use ([\w.]{1,20}) instructions, but",
    "The TensorFlow library was compiled to use AVX instructions, but these aren't available on your machine.",
)
@patterns.reads(
    "was built using",
    r"was built using ([\w.]{1,20}) instructions, which",
    "RuntimeError: This version of jaxlib was built using AVX instructions, which your CPU does not support.",
)
@patterns.reads(
    "does not support x86", r"CPU does not support (x86-64-v\d)", "Fatal glibc error: CPU does not support x86-64-v2"
)
@patterns.reads(
    "and the processor support",
    r"and the processor support Intel\(R\) (?:\w{1,12}, ){0,40}(?:\w{1,12} and )?(\w{1,20})",
    "Please verify that both the operating system and the processor support Intel(R) X87, CMOV and AVX2 instructions.",
)
@patterns.reads(
    "baseline optimizations",
    r"NumPy was built with baseline optimizations()",
    "RuntimeError: NumPy was built with baseline optimizations:",
)
def _instructions_lacking(match: Match[str], state: ReaderState) -> Message:
    return IllegalInstruction(match[1] or None)


@rule.on(IllegalInstruction)
def baseline_too_high(fact: IllegalInstruction) -> Finding:
    who = "MKL" if fact.by_mkl else next(iter(fact.clues.packages), "a prebuilt binary")
    return rule.finding(
        fact,
        f"{who} needs {fact.needs or 'an instruction set such as AVX or AVX2'}, which this CPU lacks",
        evidence=[
            Evidence.check_by(_FLAGS, "lists what the CPU has"),
            None if fact.by_mkl else "`gdb -ex run -ex bt --args` in front of the command names the library.",
        ],
        fixes=[
            installs.with_conda(fact.setup, "use OpenBLAS, which runs on older CPUs", CONDA_OPENBLAS)
            if fact.by_mkl
            else None,
            fix("use an older release or a build with a lower baseline, or build from source on this machine"),
        ],
        cautions=[
            "MKL_DEBUG_CPU_TYPE cannot add instructions to a CPU; where it is set, it can cause this very error."
        ],
    )


@rule.on(IllegalInstruction)
def hidden_by_hypervisor(fact: IllegalInstruction) -> Finding:
    return rule.finding(
        fact,
        f"a virtual machine or an emulator hides {fact.needs or 'AVX'} from the guest",
        evidence=[Evidence.check_by("lscpu | grep -E 'Model name|Hypervisor'", "shows QEMU, kvm64 or a generic model")],
        fixes=[
            fix(
                "pass the host's CPU through: `-cpu host` in QEMU, type `host` in Proxmox, `host-passthrough` in "
                "libvirt"
            ),
            fix("on an Arm host, use an arm64 image in place of an emulated x86-64 one"),
        ],
        likelihood=Likelihood.HIGH if fact.clues.has(Clue.VIRTUAL_MACHINE) else Likelihood.LOW,
        variant="hypervisor",
    )


@rule.on(IllegalInstruction)
def built_elsewhere(fact: IllegalInstruction) -> Finding | None:
    if fact.by_mkl:
        return None
    flags = (fact.setup.export(name, "-march=x86-64 -mtune=generic") for name in ("CFLAGS", "CXXFLAGS"))
    return rule.finding(
        fact,
        "it was compiled with -march=native on another machine, whose CPU is newer",
        evidence=[
            Evidence.check("it runs where it was built, as on a login node or an image builder, and fails elsewhere")
        ],
        fixes=[fix("rebuild for the oldest CPU that it must run on", *flags)],
        likelihood=Likelihood.LOW,
        variant="march-native",
    )
