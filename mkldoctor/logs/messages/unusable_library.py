"""What the loader and the linker say of a library that is there and cannot be used."""

from __future__ import annotations

from re import Match

from mkldoctor.atlas import mkl
from mkldoctor.atlas.products import is_math_library
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.load_message import LoadMessage
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState, file_before

patterns = PatternTable()


@frozen
class NotALibrary(LoadMessage):
    """The loader found a file that is damaged, or is no ELF file."""

    reason: str  # `file too short`, `invalid ELF header`


@patterns.reads(
    "file too short|invalid elf header|cannot read file data|elf load command",
    r"file too short|invalid ELF header|cannot read file data|ELF load command [a-z/ -]{1,40}",
    "ImportError: /env/lib/libmkl_rt.so.2: file too short",
)
def _not_a_library(match: Match[str], state: ReaderState) -> Message | None:
    file = file_before(match)
    return NotALibrary(file, match[0].strip()) if file else None


@frozen
class WrongMachine(LoadMessage):
    """The loader found a library for another architecture."""

    bits: int | None = None  # the file's, if only its class is wrong
    was_skipped: bool = False  # by the linker, which may go on to find another copy

    @property
    def is_aside(self) -> bool:
        return self.was_skipped


@patterns.reads(
    "wrong elf class",
    r"wrong ELF class: ELFCLASS(32|64)(?!\))",
    "./app: error while loading shared libraries: libmkl_rt.so: wrong ELF class: ELFCLASS32",
)
def _wrong_class(match: Match[str], state: ReaderState) -> Message:
    return WrongMachine(file_before(match), int(match[1]))


@patterns.reads(
    "skipping incompatible",
    rf"skipping incompatible ({FILE})",
    "/usr/bin/ld: skipping incompatible /opt/intel/lib/ia32/libmkl_rt.so when searching for -lmkl_rt",
)
@patterns.reads(
    "is incompatible with",
    rf"error: ({FILE}) is incompatible with (?:elf|aarch64)",
    "ld.lld: error: /opt/intel/lib/ia32/libmkl_rt.so is incompatible with elf64-x86-64",
)
def _skipped_by_ld(match: Match[str], state: ReaderState) -> Message | None:
    if not is_math_library(match[1]):
        return None
    return WrongMachine(
        match[1], 32 if mkl.FOLDER_OF_32_BIT in match[1] else None, was_skipped=match[0].startswith("skipping")
    )


@patterns.reads(
    "in wrong format",
    r"error adding symbols: [Ff]ile in wrong format",
    "/usr/bin/ld: /opt/intel/lib/libmkl_rt.so: error adding symbols: file in wrong format",
)
def _wrong_format(match: Match[str], state: ReaderState) -> Message | None:
    file = file_before(match)
    return WrongMachine(file) if file and is_math_library(file) else None


@frozen
class PreloadRefused(LoadMessage):
    """The loader could not preload a library, and went on."""

    source: str  # LD_PRELOAD or /etc/ld.so.preload
    reason: str


@patterns.reads(
    "cannot be preloaded",
    r"object '(.{1,1000}?)' from (\S{1,30}) cannot be preloaded(?: \((.{1,80}?)\))?",
    "ERROR: ld.so: object 'libmkl_core.so' from LD_PRELOAD cannot be preloaded (cannot open shared "
    "object file): ignored.",
)
def _preload_refused(match: Match[str], state: ReaderState) -> Message:
    return PreloadRefused(match[1], match[2], match[3] or "")


@frozen
class StackRefused(LoadMessage):
    """The loader refused a library an executable stack."""

    by_policy: bool


@patterns.reads(
    "executable stack as",
    r"cannot enable executable stack as shared object requires(: Permission)?",
    "ImportError: libtorch_cpu.so: cannot enable executable stack as shared object requires: Invalid argument",
)
def _stack_refused(match: Match[str], state: ReaderState) -> Message:
    return StackRefused(file_before(match), by_policy=bool(match[1]))
