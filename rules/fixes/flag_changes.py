"""A change of flags in words, for a line that must not be printed whole."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from mkldoctor.text import command_line, quote


def describe_change(old: Sequence[str], new: Sequence[str]) -> str:
    steps = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = command_line(old[old_start:old_end]), command_line(new[new_start:new_end])
        if kind == "replace":
            steps.append(f"replace {removed} with {added}")
        elif kind == "delete":
            steps.append(f"remove {removed}")
        elif kind == "insert" and old_start == len(old):
            steps.append(f"add {added} at the end")
        elif kind == "insert":
            steps.append(f"add {added} before {quote(old[old_start])}")
    return ", and ".join(steps)
