"""Settings out of other tools' TOML files."""

from __future__ import annotations

import sys
from typing import Any


def toml_value(text: str, *keys: str) -> Any:
    """What stands under these keys, or None. A file that is not valid holds nothing: its own tool will say why."""
    if keys[-1] not in text:  # importing the parser would slow every command
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        value: Any = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
