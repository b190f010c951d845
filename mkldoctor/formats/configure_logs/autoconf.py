"""config.log."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from mkldoctor.formats.configure_logs import MAX_OUTPUT_LINES, ConfigureTest
from mkldoctor.formats.flags import lenient_words

FIRST_WORDS = "This file contains any messages produced by compilers"

_ENTRY = re.compile(r"^[\w.-]+:\d+: ", re.M)
_ERROR = re.compile(r"^[\w.-]+:\d+: error: (?!in [`'])(.*)", re.M)
_ASSIGNMENT = re.compile(r"^(\w+)=(.*)", re.M)


class ConfigLog(NamedTuple):
    command: list[str]  # the script and its arguments
    tests: list[ConfigureTest]
    variables: dict[str, str]  # those of the cache, and those that go into the Makefiles
    error: str | None
    has_finished: bool


def parse_config_log(text: str) -> ConfigLog:
    """Older scripts write their arguments without quotes, so there one that holds a space comes apart."""
    body, _, summary = text.partition("## Cache variables. ##")
    command = re.search(r"^  \$ (.*)", body, re.M)
    variables = {name: " ".join(lenient_words(value)) for name, value in _ASSIGNMENT.findall(summary)}
    has_finished = bool(re.search(r"^[\w.-]+: exit 0$", summary, re.M))
    errors = [] if has_finished else _ERROR.findall(body)
    return ConfigLog(
        lenient_words(command[1]) if command else [],
        list(_tests(_ENTRY.split(body))),
        variables,
        errors[-1] if errors else None,
        has_finished,
    )


def _tests(entries: list[str]) -> Iterator[ConfigureTest]:
    """A command and what it printed make one entry, and its status the next."""
    for entry, following in pairwise(entries):
        command, _, output = entry.partition("\n")
        if following.startswith("$? = ") and "conftest" in command:
            lines = output.split("\n", MAX_OUTPUT_LINES)[:-1]
            yield ConfigureTest(command.removesuffix(">&5").strip(), following.startswith("$? = 0"), tuple(lines))
