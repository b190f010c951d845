"""Take the verbose lines out of a program's output, and leave the rest as it was."""

from __future__ import annotations

from collections.abc import Mapping

from mkldoctor.formats.verbose import RECORD_START, VERBOSE_VARIABLES
from mkldoctor.runtime.kernel_stats import KernelStats

LONGEST_RECORD = 1 << 16
_OPENINGS = ("onednn_verbose,", "dnnl_verbose,", "mkldnn_verbose,", "MKL_VERBOSE ")
_HALF_OPENINGS = tuple(opening[:end] for opening in _OPENINGS for end in range(1, len(opening)))
_ROOM_FOR_A_NAME = 80  # what follows MKL's opening decides whether it starts a record


def is_verbose(variables: Mapping[str, str]) -> bool:
    """Whether the user asked to see the lines."""
    return any(variables.get(name, "0") not in ("", "0", "none") for name in VERBOSE_VARIABLES)


def made_verbose(variables: Mapping[str, str]) -> dict[str, str]:
    """The same variables, with every generation logging its calls to standard output."""
    switches = {name: "2" if variables.get(name) == "2" else on for name, on in VERBOSE_VARIABLES.items()}
    return {name: value for name, value in variables.items() if name != "MKL_VERBOSE_OUTPUT_FILE"} | switches


class VerboseFilter:
    """Bytes are read as Latin-1, which gives any of them back unchanged."""

    def __init__(self, stats: KernelStats, *, keep_records: bool) -> None:
        self._stats = stats
        self._keep_records = keep_records
        self._held = ""

    def filter(self, chunk: bytes) -> bytes:
        """What to pass on now. The end of it is held back if it may be the start of a record."""
        text, self._held = self._held + chunk.decode("latin-1"), ""
        own, position = [], 0
        while record := RECORD_START.search(text, position):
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
        return bool(self._held) and not RECORD_START.match(self._held)

    def release(self) -> bytes:
        """Give up waiting for the rest of what is held."""
        held, self._held = self._held, ""
        return (self._taken(held) if RECORD_START.match(held) else held).encode("latin-1")

    def _taken(self, line: str) -> str:
        self._stats.feed(line)
        # oneDNN prints its errors even when nobody asked for verbose output.
        return line if self._keep_records or ",error," in line else ""


def _start_of_doubt(text: str, start: int) -> int:
    start = max(start, text.rfind("\n") + 1, len(text) - _ROOM_FOR_A_NAME)
    doubtful = (at for at in range(start, len(text)) if text[at:] in _HALF_OPENINGS or text.startswith(_OPENINGS, at))
    return next(doubtful, len(text))
