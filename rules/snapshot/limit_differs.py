"""A limit on the stack, the address space or the number of processes is lower than in GOOD.

Large arrays on the stack then end in a segmentation fault, and OpenMP and OpenBLAS fail to start their threads. Whether
a program reaches the limit cannot be seen from outside.

Raise it in the job script. Past the hard limit, only an administrator can.
"""

from typing import NamedTuple

from mkldoctor.actions.limits import RaiseLimit
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, fix
from mkldoctor.snapshot.facts import LowerLimit

rule = Rule(__name__)


class _Ulimit(NamedTuple):
    option: str
    step: int  # how much the shell counts as one
    unit: str

    def value(self, limit: int | None) -> str:
        return "unlimited" if limit is None else str(limit // self.step)

    def words(self, limit: int | None) -> str:
        return self.value(limit) + ("" if limit is None else self.unit)


_ULIMITS = {
    "stack": _Ulimit("-s", 1024, " KiB"),
    "address space": _Ulimit("-v", 1024, " KiB"),
    "processes": _Ulimit("-u", 1, ""),
}


@rule.on(LowerLimit)
def lower(fact: LowerLimit) -> Finding | None:
    if not (ulimit := _ULIMITS.get(fact.name)):  # one that a later release records
        return None
    return rule.finding(
        fact,
        f"the limit on {fact.name} is {ulimit.words(fact.in_bad)} in {fact.bad.name}, "
        f"and {ulimit.words(fact.in_good)} in {fact.good.name}",
        fixes=[fix(f"raise it to that of {fact.good.name}", RaiseLimit(ulimit.option, ulimit.value(fact.in_good)))],
    )
