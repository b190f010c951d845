"""Take the verbose lines out of a program's output, and leave the rest as it was."""

from __future__ import annotations

import re
from collections.abc import Collection

from mkldoctor.formats.verbose import LibraryKey
from mkldoctor.runtime.kernel_stats import KernelStats

LONGEST_RECORD = 1 << 16
_MKL_OPENING = "MKL_VERBOSE "
_OPENINGS = ("onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,", _MKL_OPENING)
_HALF_OPENINGS = [opening[:end] for opening in _OPENINGS for end in range(1, len(opening))]
_MAY_BECOME_A_RECORD = re.compile(rf"{'|'.join(_OPENINGS)}|(?:{'|'.join(_HALF_OPENINGS)})\Z")
_LONGEST_START = 300  # what follows an opening decides whether it starts a record
# Stricter than the parser, since a line that merely mentions the prefix is the program's own.
# oneDNN's errors are left in, because it prints them even when nobody asked for verbose output.
_RECORD_START = re.compile(
    r"(?:onednn|dnnl|mkldnn)_verbose,(?:v\d+,)?(?:[\d.e+]+,)?(?:(?:primitive|graph|ukernel|common),)?"
    r"(?:(?:info|warn),\w|exec,(?:[^\s,]{0,64},){3})"
    r"|MKL_VERBOSE (?:[A-Z][A-Za-z\d_]*\([^\s,)]*[,)|]|FFT[(:]|(?:oneMKL|Intel\(R\) (?:one)?MKL) \d)"
)


class VerboseFilter:
    """Counts every record, and passes on those of the `kept` libraries. Latin-1 gives any byte back unchanged."""

    def __init__(self, stats: KernelStats, kept: Collection[LibraryKey] = ()) -> None:
        self._stats = stats
        self._kept = kept
        self._held = ""

    def filter(self, chunk: bytes) -> bytes:
        """What to pass on now. The end of it is held back if it may be the start of a record."""
        text, self._held = self._held + chunk.decode("latin-1"), ""
        own, position = [], 0
        while record := _RECORD_START.search(text, position):
            own.append(text[position : record.start()])
            position = text.find("\n", record.end()) + 1
            if not position:
                if len(text) - record.start() < LONGEST_RECORD:
                    self._held = text[record.start() :]
                    return "".join(own).encode("latin-1")
                position = len(text)
            own.append(self._taken(text[record.start() : position]))
        cut = _start_of_doubt(text, position)
        self._held = text[cut:]
        return "".join([*own, text[position:cut]]).encode("latin-1")

    @property
    def is_in_doubt(self) -> bool:
        return bool(self._held) and not _RECORD_START.match(self._held)

    def release(self) -> bytes:
        """Give up waiting for the rest of what is held."""
        held, self._held = self._held, ""
        return (self._taken(held) if _RECORD_START.match(held) else held).encode("latin-1")

    def _taken(self, line: str) -> str:
        self._stats.feed(line)
        library = "mkl" if line.startswith(_MKL_OPENING) else "onednn"
        return line if library in self._kept else ""


def _start_of_doubt(text: str, start: int) -> int:
    start = max(start, text.rfind("\n") + 1, len(text) - _LONGEST_START)
    doubtful = _MAY_BECOME_A_RECORD.search(text, start)
    return doubtful.start() if doubtful else len(text)
