"""A binary uses an instruction that this CPU lacks, or that a virtual machine hides.

The process dies with `Illegal instruction`, or a framework says that it was compiled for AVX. MKL and oneDNN choose
their code for the CPU at run time and are seldom at fault; the code around them is compiled for a fixed baseline.
`mkldoctor run` names the file and the extension.

Use a build with a lower baseline, pass the host's CPU through to the virtual machine, or rebuild without
`-march=native`.
"""

from mkldoctor.atlas.instructions import is_trap, is_vector_instruction, missing_extension
from mkldoctor.atlas.packages import CONDA_OPENBLAS
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, Likelihood, fix
from mkldoctor.logs.clues import Clue
from mkldoctor.logs.messages.illegal_instruction import IllegalInstruction
from mkldoctor.rules.fixes import installs
from mkldoctor.runtime.crashes.facts import Crash

rule = Rule(__name__)
_FLAGS = "grep -m1 flags /proc/cpuinfo | grep -oE 'sse4_2|avx\\w*|fma'"
# Each makes a library take the code for a CPU that it has not detected.
_FORCING = {"mkl": "MKL_DEBUG_CPU_TYPE", "openblas": "OPENBLAS_CORETYPE", "blis": "BLIS_ARCH_TYPE"}


@rule.on(IllegalInstruction)
def baseline_too_high(fact: IllegalInstruction) -> Finding:
    who = "MKL" if fact.by_mkl else next(iter(fact.clues.packages), "a prebuilt binary")
    return rule.finding(
        fact,
        f"{who} needs {fact.needs or 'an instruction set such as AVX or AVX2'}, which this CPU lacks",
        evidence=[
            Evidence.check_by(_FLAGS, "lists what the CPU has"),
            None if fact.by_mkl else "`mkldoctor run --` in front of the command names the library.",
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


@rule.on(Crash)
def seen_to_fault(fact: Crash) -> Finding | None:
    code, frame = fact.instruction, fact.stack[0]
    if fact.signal != "SIGILL" or fact.address is None or is_trap(code):
        return None
    extension = missing_extension(code, fact.cpu.flags)
    if not (extension or frame.path):
        return None
    is_instruction = bool(extension) or is_vector_instruction(code)
    forcing = _FORCING.get(frame.product.key) if frame.product else None
    forced = fact.setup.variables.get(forcing) if forcing else None
    level = next(iter(fact.cpu.levels), "x86-64")
    owner = fact.library.owner if fact.library and fact.library.path == frame.path else None
    if owner:
        rebuild = f"use a build of {owner} for {level}, or build it from source on this machine"
    else:
        rebuild = f"rebuild {frame.file} on this machine, or with -march={level} and no option for a later extension"
    return rule.finding(
        fact,
        f"{fact.who} crashed in {frame}: it uses {extension.title if extension else 'an instruction'}, which this CPU "
        "lacks",
        evidence=[
            Evidence.wrong(f"{frame.path or frame.file} has the bytes {code[:8].hex(' ')} there"),
            f"the CPU is {fact.cpu.model}" if fact.cpu.model else None,
            f"{forcing}={forced} makes it take that code" if forced else None,
            None if is_instruction else "They are of no extension that mkldoctor knows, so they may also be no code.",
        ],
        fixes=[
            fix("let it detect the CPU", fact.setup.export(forcing, None)) if forcing and forced else None,
            fix(rebuild),
            fix("in a virtual machine, pass the host's CPU model through"),
        ],
        likelihood=Likelihood.HIGH,
        confidence="certain" if is_instruction else "likely",
    )
