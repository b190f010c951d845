"""What musl's loader says."""

from __future__ import annotations

import posixpath
import re
from re import Match

from mkldoctor.atlas.symbols import family_of
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.messages.missing_library import LibraryNotOpened
from mkldoctor.logs.messages.missing_symbol import SymbolNotFound
from mkldoctor.logs.messages.unusable_library import WrongMachine
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState

patterns = PatternTable()
_GLIBC_ONLY = re.compile(r"ld-linux.*|ld64\.so.*|lib(resolv|nsl|mvec|anl|crypt)\.so.*")


@frozen
class NeedsGlibc(LoadMessage):
    """musl was given a file that was built for glibc."""

    lacking: tuple[str, ...]


@patterns.reads(
    "error loading shared library",
    rf"Error loading shared library ({FILE}): ([A-Z][a-z ]{{1,40}})(?:\(needed by ([^)]{{1,1000}})\))?",
    "Error loading shared library libgomp.so.1: No such file or directory (needed by /app/solver)",
)
def _not_opened_by_musl(match: Match[str], state: ReaderState) -> Message:
    if match[2].startswith("Exec format"):
        return WrongMachine(match[1])
    if _GLIBC_ONLY.fullmatch(posixpath.basename(match[1])):
        return NeedsGlibc(match[3], (match[1],))
    return LibraryNotOpened(match[3], (match[1],), by_musl=True)


@patterns.reads(
    "error relocating",
    r"Error relocating ([^:]{1,1000}): ([\w.]{1,2000}): (symbol not found|initial-exec)",
    "Error relocating /app/libmkl_core.so.2: __rawmemchr: symbol not found",
)
def _not_relocated_by_musl(match: Match[str], state: ReaderState) -> Message:
    family = family_of(match[2])
    return SymbolNotFound(match[1], (match[2],), family) if family else NeedsGlibc(match[1], (match[2],))
