"""`diff`: read what is to be compared, and decide which of it is GOOD."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from mkldoctor.errors import InputError
from mkldoctor.finding import Report, Unknown
from mkldoctor.report.redaction import without_secrets
from mkldoctor.snapshot.check import compare_groups
from mkldoctor.snapshot.groups import NamedGroup, grouped
from mkldoctor.snapshot.reading import read_snapshot
from mkldoctor.snapshot.sources import LiveOptions, Member, named_member, snapshots_in, stored_member
from mkldoctor.text import StrPath, path_text

Compared = StrPath | Mapping[str, Any]  # a path, or the JSON of a snapshot or a report


def diff(*compared: Compared, python: StrPath | None = None, env: Mapping[str, str] | None = None) -> Report:
    """Why does it work in the first and not in the second? Of three or more, or a folder, the largest group is GOOD.

    Each is the path of a snapshot, a stored report, an environment or an image, or what `take_snapshot` returned.
    `python` is the environment inside each image. What cannot be read is listed under `unknown`.
    """
    return without_secrets(answer(compared, LiveOptions(path_text(python), env)), env)


def answer(compared: Sequence[Compared], options: LiveOptions) -> Report:
    unreadable: list[Unknown] = []
    readers: list[Callable[[], Member]] = []
    is_pair = len(compared) == 2
    for number, given in enumerate(compared, 1):
        with _noting(unreadable):
            if isinstance(given, Mapping):
                readers.append(partial(_in_memory, given, f"snapshot {number}"))
            elif files := snapshots_in(os.fspath(given)):
                readers += [partial(stored_member, file) for file in files]
                is_pair = False
            else:
                readers.append(partial(named_member, os.fspath(given), options))
    members = _read(readers, unreadable)
    groups = [NamedGroup(member.name, member, [member.name]) for member in members] if is_pair else grouped(members)
    if sum(len(group.members) for group in groups) < 2:
        alone = Unknown(groups[0].members[0] if groups else "diff", "there is nothing to compare it with", named=True)
        return Report(unknown=tuple(unreadable or [alone]))
    report = compare_groups(groups[0], groups[1:])
    return replace(report, unknown=(*unreadable, *report.unknown))


def _in_memory(document: Mapping[str, Any], name: str) -> Member:
    return Member(name, read_snapshot(document, name))


def _read(readers: Sequence[Callable[[], Member]], unreadable: list[Unknown]) -> Iterator[Member]:
    """One at a time, so that a thousand are never in memory together."""
    for read in readers:
        with _noting(unreadable):
            yield read()


@contextmanager
def _noting(unreadable: list[Unknown]) -> Iterator[None]:
    """One that cannot be read does not keep the rest from being compared."""
    try:
        yield
    except InputError as error:
        unreadable.append(Unknown(error.subject, error.reason, named=True))
