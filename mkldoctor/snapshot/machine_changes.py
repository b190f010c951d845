"""The differences that no loaded file shows: the CPU, the number of threads, tuning variables and limits."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mkldoctor.atlas.isa import isa_of_cpu
from mkldoctor.atlas.thread_pools import OPENMP_THREADS, STACK_VARIABLES, thread_count
from mkldoctor.fact import Fact
from mkldoctor.snapshot.causes import ChangedVariable
from mkldoctor.snapshot.facts import ChangedCpu, ChangedThreadCount, ChangedTuning, LowerLimit, Side
from mkldoctor.snapshot.model import Snapshot
from mkldoctor.snapshot.traits import effective_limit
from mkldoctor.snapshot.variables import (
    CPU_LISTS,
    DEFAULTS,
    THREAD_VARIABLES,
    TUNING_VARIABLES,
    readers_of,
)
from mkldoctor.target.cpu import Cpu

_USUAL_STACK = 4 << 20  # of a worker of Intel's OpenMP; GNU's gets 2 to 8 MB


def facts(good: Side, bad: Side, explained: set[tuple[str, ...]]) -> Iterator[Fact]:
    """`explained` are the differences to pass over. It gains those that these facts tell of.

    What can end a job comes before what only slows it.
    """
    if (cpu := changed_cpu(good, bad)) and ("machine", "CPU") not in explained:
        explained.update({("machine", "CPU"), ("machine", "CPU flags")})
        yield cpu
    for variable in filter(_is_a_smaller_stack, changed_variables(good.snapshot, bad.snapshot, STACK_VARIABLES)):
        explained.add(("variable", variable.name))
        yield ChangedTuning(good, bad, variable)
    for limit in _lower_limits(good, bad):
        explained.add(("machine", f"limit on {limit.name}"))
        yield limit
    for count in _thread_counts(good, bad):
        explained.update([("variable", variable.name) for variable in count.variables] or [("machine", "CPUs")])
        yield count
    for variable in changed_variables(good.snapshot, bad.snapshot, sorted(TUNING_VARIABLES)):
        matters = _is_read(variable.name, bad.snapshot) and not _names_other_cpus(variable)
        if matters and ("variable", variable.name) not in explained:
            explained.add(("variable", variable.name))
            yield ChangedTuning(good, bad, variable)


def changed_variables(good: Snapshot, bad: Snapshot, names: Iterable[str]) -> list[ChangedVariable]:
    pairs = (ChangedVariable(name, good.variables.get(name), bad.variables.get(name)) for name in names)
    return [pair for pair in pairs if _in_effect(good, pair.name) != _in_effect(bad, pair.name)]


def _in_effect(snapshot: Snapshot, variable: str) -> str:
    """Empty for one that is not set, or that spells out the default."""
    value = snapshot.variables.get(variable, "")
    return "" if value.upper() == DEFAULTS.get(variable) else snapshot.portable(value)


def changed_cpu(good: Side, bad: Side) -> ChangedCpu | None:
    """Two models that get the same kernels are no difference to speak of."""
    ours, theirs = good.snapshot.machine, bad.snapshot.machine
    if not (ours and theirs and ours.cpu.flags and theirs.cpu.flags):
        return None
    is_same = instruction_set(ours.cpu) == instruction_set(theirs.cpu) and ours.cpu.vendor == theirs.cpu.vendor
    return None if is_same else ChangedCpu(good, bad, ours.cpu, theirs.cpu)


def instruction_set(cpu: Cpu) -> str:
    isa = isa_of_cpu(cpu.flags)
    return isa.title if isa else " ".join(sorted(cpu.flags))


def _thread_counts(good: Side, bad: Side) -> Iterator[ChangedThreadCount]:
    by_counts: defaultdict[tuple[int | None, int | None], list[ChangedVariable]] = defaultdict(list)
    for variable in changed_variables(good.snapshot, bad.snapshot, THREAD_VARIABLES):
        counts = _threads(good.snapshot, variable.name), _threads(bad.snapshot, variable.name)
        if counts[0] != counts[1] and _is_read(variable.name, bad.snapshot):
            by_counts[counts].append(variable)
    for (ours, theirs), variables in by_counts.items():
        yield ChangedThreadCount(good, bad, ours, theirs, tuple(variables))
    ours, theirs = _cpus(good.snapshot), _cpus(bad.snapshot)
    if ours and theirs and theirs < min(ours, _threads(good.snapshot, OPENMP_THREADS) or ours):
        yield ChangedThreadCount(good, bad, ours, theirs, ())


def _threads(snapshot: Snapshot, variable: str) -> int | None:
    """How many the library that reads this variable runs. A BLAS obeys OpenMP's where its own is not set."""
    for name in (variable, OPENMP_THREADS) if readers_of(variable) else (variable,):
        if count := thread_count(snapshot.variables.get(name, "")):
            return count
    return _cpus(snapshot)


def _cpus(snapshot: Snapshot) -> int | None:
    return snapshot.machine.cpus if snapshot.machine else None


def _is_read(variable: str, snapshot: Snapshot) -> bool:
    """Where no math library was seen at all, the program that matters is one that the snapshot does not cover."""
    products = (library.product for library in snapshot.libraries.values())
    present = {product.key for product in products if product and product.is_math}
    return not present or not readers_of(variable) or not present.isdisjoint(readers_of(variable))


def _is_a_smaller_stack(variable: ChangedVariable) -> bool:
    return _stack_size(variable.bad) < _stack_size(variable.good)


def _stack_size(value: str | None) -> int:
    """In bytes. OpenMP takes a bare number for kilobytes."""
    if size := re.fullmatch(r"\s*([0-9]{1,15})\s*([bkmgt]?)b?\s*", (value or "").lower()):
        return int(size[1]) << 10 * "bkmgt".index(size[2] or "k")
    return _USUAL_STACK


def _names_other_cpus(variable: ChangedVariable) -> bool:
    """As many, and in the same way: a scheduler gives each job its own."""
    if variable.name not in CPU_LISTS or variable.good is None or variable.bad is None:
        return False
    return _shape(variable.good) == _shape(variable.bad)


def _shape(cpu_list: str) -> list[str]:
    """Each CPU as its distance from the first. After a colon comes a length or a stride, which stays."""
    parts = re.split(r"(?<![:\d])(\d{1,6})", cpu_list)
    parts[1::2] = [str(int(number) - int(parts[1])) for number in parts[1::2]]
    return parts


def _lower_limits(good: Side, bad: Side) -> Iterator[LowerLimit]:
    ours, theirs = good.snapshot.machine, bad.snapshot.machine
    if not (ours and theirs):
        return
    for name in sorted(ours.limits.keys() & theirs.limits.keys()):
        usual, limit = ours.limits[name], effective_limit(name, theirs.limits[name])
        if limit is not None and (usual is None or limit < usual):
            yield LowerLimit(good, bad, name, usual, limit)
