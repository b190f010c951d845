"""The CPU has another instruction set, or another maker, than GOOD's.

MKL, oneDNN and OpenBLAS choose their kernels by the CPU, so speed and the last bits of results differ. Code that was
built for the newer CPU ends in `Illegal instruction` on the older one. MKL's tuned kernels are for Intel's CPUs.

Keep a job to one kind of node. Where the same bits matter more than speed, `MKL_CBWR=COMPATIBLE` on both gives them.
"""

from mkldoctor.atlas.isa import isa_of_cpu
from mkldoctor.engine import Rule
from mkldoctor.finding import Evidence, Finding, fix
from mkldoctor.snapshot.facts import ChangedCpu
from mkldoctor.target.cpu import Cpu

rule = Rule(__name__)


@rule.on(ChangedCpu)
def other_kernels(fact: ChangedCpu) -> Finding:
    good, bad = fact.good.name, fact.bad.name
    ours, theirs = isa_of_cpu(fact.in_good.flags), isa_of_cpu(fact.in_bad.flags)
    if ours and theirs and theirs.rank < ours.rank:
        summary = f"the CPU of {bad} has no {ours.title}, which that of {good} has"
    elif ours and theirs and theirs.rank > ours.rank:
        summary = f"the CPU of {bad} has {theirs.title}, and so gets other kernels than that of {good}"
    else:
        summary = f"the CPU of {bad} is of another kind than that of {good}, and so gets other kernels"
    return rule.finding(
        fact,
        summary,
        evidence=[Evidence.right(f"{good}: {_title(fact.in_good)}"), Evidence.wrong(f"{bad}: {_title(fact.in_bad)}")],
        fixes=[fix(f"keep the job to machines with the CPU of {good}, as with Slurm's --constraint or --exclude")],
    )


def _title(cpu: Cpu) -> str:
    isa = isa_of_cpu(cpu.flags)
    return (cpu.model or cpu.vendor or "an unnamed model") + (f", up to {isa.title}" if isa else "")
