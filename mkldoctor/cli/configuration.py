"""What counts as a failure: --strict and --ignore, and the same under [tool.mkldoctor] in pyproject.toml."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from mkldoctor.errors import InputError
from mkldoctor.formats.toml import parse_toml
from mkldoctor.fs import FileSystem
from mkldoctor.text import listed, printable

_MAY_HOLD_TABLE = r"""tool\s*\.\s*["']?mkldoctor|\[\s*tool\s*\]|\btool\s*="""


class Policy(NamedTuple):
    strict: bool
    ignore: tuple[str, ...]


def read_policy(strict: bool | None, ignore: Sequence[str]) -> Policy:
    """--strict and --no-strict win over the file; --ignore adds to it. Raises click.UsageError."""
    named = [rule.strip() for group in ignore for rule in group.split(",") if rule.strip()]
    _require_rules(named, "--ignore")
    path = _nearest_pyproject()
    filed = _from_file(path) if path else Policy(False, ())
    return Policy(filed.strict if strict is None else strict, (*filed.ignore, *named))


def _nearest_pyproject() -> str | None:
    try:
        parts = os.getcwd().split("/")
    except OSError:  # the working folder was deleted
        return None
    return next(
        filter(os.path.isfile, ("/".join([*parts[:end], "pyproject.toml"]) for end in range(len(parts), 0, -1))), None
    )


def _from_file(path: str) -> Policy:
    table = _table(path)
    where = f"[tool.mkldoctor] in {printable(path)}"
    if not isinstance(table, dict) or table.keys() - set(Policy._fields):
        raise click.UsageError(f"{where} may hold only {listed(Policy._fields)}.")
    strict, ignore = table.get("strict", False), table.get("ignore", [])
    if not isinstance(strict, bool):
        raise click.UsageError(f"{where}: strict must be true or false.")
    if not isinstance(ignore, list) or not all(isinstance(rule, str) for rule in ignore):
        raise click.UsageError(f"{where}: ignore must be a list of rule names.")
    _require_rules(ignore, where)
    return Policy(strict, tuple(ignore))


def _table(path: str) -> Any:
    if not os.access(path, os.R_OK):  # someone else's, in a folder above
        return {}
    try:
        text = FileSystem().text_if_any(path) or ""
    except InputError as error:
        raise click.UsageError(
            printable(f"{path} may hold [tool.mkldoctor], and is not read: {error.reason}")
        ) from None
    # Most have none, and importing the parser would slow every command.
    if "mkldoctor" not in text or not re.search(_MAY_HOLD_TABLE, text):
        return {}
    try:
        tool = parse_toml(text).get("tool")
    except ValueError as error:
        raise click.UsageError(printable(f"{path} is not valid TOML: {error}")) from None
    return tool.get("mkldoctor", {}) if isinstance(tool, dict) else {}


def _require_rules(names: Sequence[str], where: str) -> None:
    """A misspelt rule would be ignored in name only."""
    if not names:
        return
    from mkldoctor.engine import rule_names

    known = rule_names()
    if wrong := next((name for name in names if name not in known), None):
        from difflib import get_close_matches

        hint = "".join(f" Did you mean {name}?" for name in get_close_matches(wrong, known, n=1))
        raise click.UsageError(f"{where}: there is no rule {wrong!r}.{hint}")
