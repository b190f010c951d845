"""The build statements of a Ninja file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

# Escaped characters are parked in control characters, so that the rest can be split plainly.
_PARKED = (("$$", "\1"), ("$ ", "\2"), ("$:", "\3"))
_RESTORED = str.maketrans("\1\2\3", "$ :")
_STATEMENT = re.compile(r"^build ([^:\n]+): *(\S+)([^|\n]*).*((?:\n[ \t]+\S.*)*)", re.M)


class Statement(NamedTuple):
    output: str
    rule: str
    inputs: list[str]
    block: str

    def joined(self, *names: str) -> str:
        """The values of these variables, in this order."""
        values = (self.block.partition(f" {name} = ")[2].partition("\n")[0] for name in names)
        return _restored(" ".join(filter(None, values)))


def statements(text: str) -> Iterator[Statement]:
    for escape, parked in _PARKED:
        text = text.replace(escape, parked)
    for outputs, rule, inputs, block in _STATEMENT.findall(re.sub(r"\$\n *", "", text)):
        if rule != "phony" and outputs.strip():
            yield Statement(_restored(outputs.split()[0]), rule, [_restored(path) for path in inputs.split()], block)


def command_of(text: str, rule: str) -> str:
    """As it is written, with its variables. Empty if there is no such rule."""
    found = re.search(rf"^rule {rule}\n +command = (.*)", text, re.M)
    return found[1].replace("$ ", " ").replace("$:", ":") if found else ""


def included_files(text: str) -> list[str]:
    return re.findall(r"^(?:include|subninja) +(\S+)", text, re.M)


def _restored(text: str) -> str:
    return text if text.isprintable() else text.translate(_RESTORED)
