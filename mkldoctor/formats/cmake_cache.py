"""CMakeCache.txt, and CMake's idea of true."""

from __future__ import annotations

import re

_ENTRY = re.compile(r'^"?([^#/\s:="][^:="\n]*)"?:[A-Z]+=(.*)', re.M)
_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(.*-)?NOTFOUND", re.I)


def parse_cache(text: str) -> dict[str, str]:
    """The entries on whole lines: the last line of a half-written cache may be cut short."""
    entries = _ENTRY.findall(text[: text.rfind("\n") + 1])
    return {name: _unquoted(value.rstrip(" \t\r")) for name, value in entries}


def _unquoted(value: str) -> str:
    """CMake quotes a value that ends in a space."""
    return value[1:-1] if re.fullmatch("'.* '", value) else value


def is_true(value: str) -> bool:
    return not _FALSE.fullmatch(value)
