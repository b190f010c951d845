"""Read other tools' TOML files, and write changed copies of them."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

from mkldoctor import limits

_KEY_PART = r"""\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*"""


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError, with the reason, for what is not TOML or is past a limit."""
    if re.search(f"(?:{_KEY_PART}){{{limits.TOML_KEY.most}}}", text):  # tomllib takes quadratic time over these
        raise ValueError(f"past the limit of {limits.TOML_KEY}")
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        table: dict[str, Any] = tomllib.loads(text)
    except RecursionError:
        raise ValueError("its arrays or tables are nested too deeply") from None
    return table


def toml_value(text: str, *keys: str) -> Any:
    """What stands under these keys, or None. A file that is not valid holds nothing: its own tool will say why."""
    if keys[-1] not in text:  # importing the parser would slow every command
        return None
    try:
        value: Any = parse_toml(text)
    except ValueError:
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table_at(table: Mapping[str, Any], *keys: str) -> Mapping[str, Any]:
    """Empty where there is none."""
    for key in keys:
        inner = table.get(key)
        table = inner if isinstance(inner, dict) else {}
    return table


def toml_text(table: Mapping[str, Any], keys: tuple[str, ...] = ()) -> str:
    """`keys` lead to the table."""
    inner = {key: value for key, value in table.items() if isinstance(value, Mapping)}
    header = [f"[{'.'.join(map(_key, keys))}]\n"] if keys else []
    lines = [f"{_key(key)} = {_inline(value)}\n" for key, value in table.items() if key not in inner]
    return "".join([*header, *lines, *(toml_text(value, (*keys, key)) for key, value in inner.items())])


def _key(key: str) -> str:
    """Bare if it can be, since pixi searches the text for `[workspace`."""
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _inline(key)


def _inline(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)} = {_inline(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | int | float) else str(value)
