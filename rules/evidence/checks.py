"""Commands by which the user tells the causes of a pasted error apart."""

from __future__ import annotations

import posixpath
import re

from mkldoctor.actions.lookups import FindFile
from mkldoctor.discovery.facts import Setup
from mkldoctor.finding import Evidence
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.text import command_line, quote


def find(pattern: str, result: str, having: str | None = None) -> Evidence:
    return Evidence.check_by(FindFile(pattern, having=having).listing, result)


def loaded_copies(fact: LoadMessage, pattern: str, result: str) -> Evidence:
    """Which copy of a library is loaded."""
    path = path_of(fact)
    return Evidence.check_by(f"ldd {path} | grep -E {quote(pattern)}" if path else "mkldoctor check", result)


def installed_version(setup: Setup, package: str, result: str, *, conda_first: bool = False) -> Evidence:
    installer = setup.installers(conda_first=conda_first)[0]
    listing = command_line([*installer.program, "list", *installer.where])
    return Evidence.check_by(f"{listing} | grep -i {package}", result)


def python(setup: Setup, code: str, result: str) -> Evidence:
    return Evidence.check_by(command_line([setup.python, "-c", code]), result)


def path_of(fact: LoadMessage) -> str | None:
    """Its file as a shell word, if the text says where it is."""
    file = fact.file or ""
    if "/" not in file:
        return f'"$(command -v {quote(file)})"' if re.fullmatch(r"\w[\w+-]*", file) else None
    return quote(posixpath.normpath(file) if file.startswith("/") else f"./{file.removeprefix('./')}")
