"""A process that died of a fault, or aborted."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import NamedTuple

from mkldoctor.discovery.facts import Library, Setup
from mkldoctor.fact import Fact
from mkldoctor.finding import Severity
from mkldoctor.formats.proc import Region
from mkldoctor.frozen import frozen
from mkldoctor.location import Location
from mkldoctor.runtime.stacks.frames import Frame, call_chain, culprit_of
from mkldoctor.target.cpu import Cpu

CRASH_SIGNALS = {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}  # as Linux numbers them
NO_ADDRESS = 0x80  # SI_KERNEL: the CPU refused the access before it looked at the address
_NULL_PAGES = 1 << 16  # nothing is ever mapped there
_LARGEST_OFFSET = 1 << 28
_COMPLEX_DOT = re.compile(r"(mkl_blas_\w*)?[cz]dot[cu]_?")
_ALLOCATOR = re.compile(r"(__libc_|_int_)?(malloc|calloc|realloc|c?free|(posix_)?memalign|aligned_alloc)(_\w+)?")


class StackOverflow(NamedTuple):
    size: int
    needed: int  # at least
    is_main: bool
    starter: Frame | None  # the code that the thread was started in
    soft_limit: int | None  # the process's `ulimit -s` in bytes, or None if it has none
    hard_limit: int | None
    is_limited_by_job: bool  # and not by the user's shell


class MathCall(NamedTuple):
    """Where a program went into MKL, oneDNN or a BLAS."""

    entry: Frame
    caller: Frame
    stack: tuple[Frame, ...]  # of the thread that made the call


@frozen
class Crash(Fact):
    who: str
    signal: str  # its name
    code: int  # si_code
    address: int | None  # None if the signal was raised or sent
    sender: str | None  # the other program that sent it
    stack: tuple[Frame, ...]
    math_call: MathCall | None
    library: Library | None  # the file of `culprit`
    loaded: tuple[str, ...]
    instruction: bytes
    is_wild_jump: bool  # it went to an address that holds no code; the stack starts with whoever jumped
    is_below_all_memory: bool  # its address is
    region: Region | None  # what is mapped at the address
    overflow: StackOverflow | None
    setup: Setup  # with the process's own variables
    cpu: Cpu
    circumstances: tuple[str, ...] = ()  # how the job went on, in words
    weight: Severity = "error"

    @classmethod
    def topics(cls) -> tuple[str, ...]:
        return "runtime", "logs"

    @property
    def culprit(self) -> Frame:
        return culprit_of(self.stack)

    @property
    def is_null_pointer(self) -> bool:
        is_fault = self.signal == "SIGSEGV" and self.code != NO_ADDRESS
        return is_fault and self.address is not None and self.address < _NULL_PAGES and not self.is_in_loader

    @property
    def is_near_null(self) -> bool:
        """As an element of an array that a null pointer stands for."""
        is_small = self.address is not None and 0 < self.address < _LARGEST_OFFSET
        return self.is_null_pointer or (is_small and self.is_below_all_memory and not self.is_in_loader)

    @property
    def has_damaged_memory(self) -> bool:
        is_smashed = any(frame.function == "__stack_chk_fail" for frame in self.stack)
        return self.is_in_allocator or self.is_in_loader or is_smashed

    @property
    def is_in_loader(self) -> bool:
        """Below a math library, which passes it no argument of the caller's: its tables on the heap were damaged."""
        return self.signal == "SIGSEGV" and self.stack[0].file.startswith("ld-") and self.culprit.computes

    @property
    def is_uncaught_exception(self) -> bool:
        return any(frame.function in ("std::terminate", "__cxa_throw", "__cxa_rethrow") for frame in self.stack)

    @property
    def is_in_allocator(self) -> bool:
        """Then the heap was damaged earlier, or a pointer was freed that should not have been."""
        innermost = takewhile(lambda frame: frame.is_language_runtime, self.stack)
        return any(_ALLOCATOR.fullmatch(frame.function or "") for frame in innermost)

    @property
    def is_of_mapped_file(self) -> bool:
        return self.signal == "SIGBUS" and self.region is not None and self.region.path.startswith("/")

    @property
    def returns_complex_number(self) -> bool:
        """Whether it is in one of the Fortran functions whose result compilers pass in different ways."""
        name = self.math_call and self.math_call.entry.function
        return bool(name and _COMPLEX_DOT.fullmatch(name.lower()))

    @property
    def subject(self) -> str:
        return f"{self.signal}:{self.culprit.function or self.culprit.file}"

    @property
    def severity(self) -> Severity:
        return self.weight

    @property
    def locations(self) -> tuple[Location, ...]:
        return (Location(self.library.path),) if self.library else ()

    @property
    def footnotes(self) -> tuple[str, ...]:
        at = "" if self.address is None or self.code == NO_ADDRESS else f" at address {self.address:#x}"
        lines = [f"{self.signal}{at} in {call_chain(self.stack)}"]
        if self.math_call and self.math_call.stack != self.stack:
            lines.append(f"that thread worked for the call of {self.math_call.entry} from {self.math_call.caller}")
        return (*lines, *self.circumstances)
