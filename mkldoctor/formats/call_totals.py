"""Take the whole, ordinary call lines out of a verbose log in bulk. `verbose.py` reads what is left, line by line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from mkldoctor.formats.verbose import IN_MILLISECONDS, Call

# Each starts with the line break before it and stops short of its own, so a line that a block cuts is left alone.
_ONEDNN_CALL = re.compile(
    r"\n(?:onednn|dnnl)_verbose,(?:v\d+,)?(?:[\d.e+]+,)?(?:primitive,)?exec,[cg]pu,"
    r"([a-z][a-z\d_]{0,63},[\w:+.-]{0,127}),[^,\n]*,[^,\n]*,[^,\n]*,[^,\n]*,[^,\n]*,"
    r"(\d{1,9}(?:\.\d+)?(?:e[-+]\d\d)?)\r?(?=\n)",
    re.A,
)
_MKL_CALL = re.compile(
    r"\nMKL_VERBOSE (\w{1,64})\([^\n()|]*\) (\d{1,9}(?:\.\d+)?)(ns|us|ms|s) [^\n(,N]*(?:CNR:[^\n(,N]*)?NThr:(\d{1,6})"
    r"(?: WDiv:[\w:+.]*)?\r?(?=\n)",
    re.A,
)
_OTHER_COLUMNS = re.compile(r"template:(?!(?:timestamp,)?operation,engine,(?:primitive,implementation|partition_id),)")


def has_other_columns(block: str) -> bool:
    """Whether a template line gives oneDNN's later lines another meaning than they have here."""
    return bool(_OTHER_COLUMNS.search(block))


def split_off_calls(block: str) -> tuple[str, list[tuple[Call, int]]]:
    """The rest of the text; and for each kernel, one call with the time of all, and their number."""
    onednn = _ONEDNN_CALL.split(block)
    mkl = _MKL_CALL.split("".join(onednn[::3]))
    totals = []
    for kernel, milliseconds, count in _summed(onednn[1::3], onednn[2::3]):
        name, _, implementation = kernel.partition(",")
        totals.append((Call("onednn", name, implementation, milliseconds), count))
    kinds = map(",".join, zip(mkl[1::5], mkl[3::5], mkl[4::5], strict=True))
    for kind, time, count in _summed(kinds, mkl[2::5]):
        name, unit, threads = kind.split(",")
        totals.append((Call("mkl", name.lower(), "", time * IN_MILLISECONDS[unit], int(threads)), count))
    return "".join(mkl[::5]), totals


def _summed(keys: Iterable[str], times: Iterable[str]) -> Iterator[tuple[str, float, int]]:
    by_key = defaultdict(list)
    for key, time in zip(keys, times, strict=True):
        by_key[key].append(time)
    return ((key, sum(map(float, some)), len(some)) for key, some in by_key.items())
