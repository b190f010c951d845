"""`find`: the search that a fix for a pasted error runs on the machine that failed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.elf import ElfError
from mkldoctor.errors import InputError, require_linux
from mkldoctor.target import Target


def find(pattern: str, under: Sequence[str] = (), having: str | None = None) -> str:
    """The nearest 64-bit library of that name that has the symbol or version. Raises InputError if there is none."""
    require_linux()
    target = Target.open().despite_a_broken_environment()
    paths = LibraryFinder(target).matching(pattern, under)
    for path in paths:
        with suppress(OSError, ElfError):
            binary = target.binaries.read(path)
            has_it = not having or binary.symbols.defines(having) or having in binary.symbols.versions
            if has_it and binary.architecture.bits == 64:
                return path
    refusals = {path: why for path in paths if (why := target.binaries.why_unreadable(path))}
    if refusals := refusals or target.fs.refusals(["/"]):
        named = tuple(map(target.absolute, under))
        path = next((path for path in refusals if path.startswith(named)), next(iter(refusals)))
        raise InputError(pattern, f"not found in what can be read, but {path} cannot be: {refusals[path]}")
    wanted = f"a 64-bit library that has {having}" if having else "a 64-bit library"
    raise InputError(pattern, f"no copy here is {wanted}" if paths else "not found on this machine, so install it")
