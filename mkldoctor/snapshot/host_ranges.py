"""Many host names in few words, as Slurm and pdsh write them: `node[017-019,023]`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

# The last number before the domain.
_NUMBERED = re.compile(r"((?:[^.]*[^.0-9])?)([0-9]{1,18})([^.0-9]*(?:\..*)?)", re.S)
_LONGEST_HOST_NAME = 255


def host_ranges(names: Iterable[str]) -> str:
    numbers: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    parts = set()
    for name in names:
        if len(name) <= _LONGEST_HOST_NAME and (found := _NUMBERED.fullmatch(name)):
            numbers[found[1], found[3]].add(found[2])
        else:
            parts.add(name)
    for (before, after), own in numbers.items():
        ranges = ",".join(_ranges(own))
        parts.add(f"{before}[{ranges}]{after}" if len(own) > 1 else before + ranges + after)
    return ",".join(sorted(parts))


def _ranges(numbers: Iterable[str]) -> Iterator[str]:
    """A range has the width of its first number, so `08` and `9` are not joined, but `9` and `10` are."""
    runs: list[list[str]] = []
    for number in sorted(numbers, key=lambda number: (len(number), number)):
        if runs and number == str(int(runs[-1][-1]) + 1).zfill(len(runs[-1][0])):
            runs[-1].append(number)
        else:
            runs.append([number])
    return (f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)
