"""Words for a crash."""

from __future__ import annotations

from mkldoctor.atlas.instructions import is_trap
from mkldoctor.finding import Evidence
from mkldoctor.runtime.crashes.facts import NO_ADDRESS, Crash
from mkldoctor.runtime.stacks.frames import Frame
from mkldoctor.text import command_line

_INTEGER_DIVISION = 1  # FPE_INTDIV


def what_happened(fact: Crash) -> str:
    if fact.address is None and fact.has_damaged_memory:
        return "its stack was overwritten"
    if fact.address is None and fact.is_uncaught_exception:
        return "nothing caught its C++ exception"
    if fact.address is None:
        return "it aborted" if fact.signal == "SIGABRT" else f"it raised {fact.signal} itself"
    if fact.signal == "SIGFPE" and fact.code == _INTEGER_DIVISION:
        return "an integer was divided by zero, or the quotient overflowed"
    if fact.signal == "SIGFPE":
        return "a floating-point exception, which the program has asked to be trapped"
    if fact.signal == "SIGILL":
        return (
            "it reached a trap that its compiler put there" if is_trap(fact.instruction) else "it ran what is no code"
        )
    return _bad_access(fact)


def _bad_access(fact: Crash) -> str:
    if fact.is_in_loader:
        return "the heap had been overwritten"
    if fact.is_wild_jump:
        return f"it jumped through a {'null' if fact.is_null_pointer else 'wild'} pointer"
    if fact.is_null_pointer:
        return "it followed a null pointer"
    if fact.is_near_null:
        return "it used a small address, such as an element of a null array"
    if fact.code == NO_ADDRESS or fact.signal == "SIGBUS":
        return "it used a wild or misaligned pointer"
    if fact.region and fact.region.permissions.startswith("r-"):
        return "it wrote to read-only memory, as to a constant or past the end of an array"
    return "it used memory that it does not have"


def source_line(fact: Crash, frame: Frame) -> Evidence | None:
    """For the user's own files, which may have been compiled with -g."""
    is_packaged = fact.library and fact.library.path == frame.path and fact.library.owner
    if not frame.path or is_packaged or "-packages/" in frame.path:
        return None
    command = command_line(["addr2line", "-fipe", frame.path, f"{frame.address:#x}"])
    return Evidence.check_by(command, "gives the line, if it was compiled with -g")
