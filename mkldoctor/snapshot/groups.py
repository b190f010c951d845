"""Sort many snapshots into groups of identical ones."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mkldoctor.snapshot.host_ranges import host_ranges
from mkldoctor.snapshot.sources import Member
from mkldoctor.snapshot.traits import fingerprint, rough_fingerprint


class NamedGroup(NamedTuple):
    name: str
    first: Member  # stands for them all, so that the others need not stay in memory
    members: Sequence[str]  # as the user gave them


class _Names(NamedTuple):
    """What a member could go by, the best first."""

    host: str
    file: str
    given: str


def grouped(members: Iterable[Member]) -> list[NamedGroup]:
    """The largest first; of two that are as large, the one that was given first.

    A harmless variable must not split the sound majority, so groups that are alike in all that matters count together.
    """
    firsts: dict[bytes, Member] = {}
    names: defaultdict[bytes, list[_Names]] = defaultdict(list)
    for member in members:
        key = fingerprint(member.snapshot)
        firsts.setdefault(key, member)
        names[key].append(_names_of(member))
    uses = Counter(name for group in names.values() for own in group for name in set(own))

    def distinctive(own: _Names) -> str:
        return next((name for name in own if name and uses[name] == 1), own.given)

    groups = [
        NamedGroup(host_ranges(map(distinctive, names[key])), first, [own.given for own in names[key]])
        for key, first in firsts.items()
    ]
    groups.sort(key=lambda group: -len(group.members))
    kinds = [rough_fingerprint(group.first.snapshot) for group in groups]
    sizes: Counter[bytes] = Counter()
    for kind, group in zip(kinds, groups, strict=True):
        sizes[kind] += len(group.members)
    if groups:
        groups.insert(0, groups.pop(kinds.index(sizes.most_common(1)[0][0])))
    return groups


def _names_of(member: Member) -> _Names:
    if member.inspection:
        return _Names("", "", member.name)
    return _Names(member.snapshot.host, os.path.basename(member.name).removesuffix(".json"), member.name)
