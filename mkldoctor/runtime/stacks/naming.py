"""Give frames the names of their functions."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress

from mkldoctor.elf import ElfError
from mkldoctor.elf.functions import FunctionTable
from mkldoctor.formats.demangle import demangle
from mkldoctor.runtime.stacks.frames import Frame
from mkldoctor.target import Binaries

_LONGEST_NAME = 80


class FrameNamer:
    """A file that was replaced after it was mapped would give wrong names, so list those in `stale`."""

    def __init__(self, binaries: Binaries, stale: Iterable[str] = ()) -> None:
        self._binaries = binaries
        self._tables: dict[str, FunctionTable | None] = dict.fromkeys(stale)
        self._names: dict[tuple[str, int], str | None] = {}

    def named(self, stack: Iterable[Frame]) -> tuple[Frame, ...]:
        return tuple(
            frame._replace(function=self._name(frame.path, frame.address)) if frame.path else frame for frame in stack
        )

    def _name(self, path: str, address: int) -> str | None:
        if (path, address) not in self._names:
            self._names[path, address] = None
            with suppress(ElfError):
                if (table := self._table(path)) and (symbol := table.name_at(address)):
                    self._names[path, address] = _shortened(demangle(symbol))
        return self._names[path, address]

    def _table(self, path: str) -> FunctionTable | None:
        if path not in self._tables:
            self._tables[path] = None
            if path.startswith("/") and (binary := self._binaries.get(path)) and binary.image:
                self._tables[path] = FunctionTable(binary.image)
        return self._tables[path]


def _shortened(name: str) -> str:
    """Without a C++ function's parameters, and without a simple result type."""
    name = re.sub(r"(?<=[\w>])\(.*", "", name, count=1)
    name = re.sub(r"^[\w*&]+ (?=\w+(::|<))", "", name)
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}..."
