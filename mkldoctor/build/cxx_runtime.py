"""A math library that was built by a newer GCC than the one that links it, as conda's often are."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from contextlib import suppress

from mkldoctor.atlas.products import stem
from mkldoctor.build.model import CxxShortfall, Link
from mkldoctor.build.toolchain import Toolchain
from mkldoctor.elf import ElfError

_SONAME = "libstdc++.so.6"


def cxx_shortfall(toolchain: Toolchain, link: Link, libraries: Sequence[str]) -> CxxShortfall | None:
    """Only a C++ driver names a libstdc++ itself. Under any other, the linker follows the library's run path."""
    line = link.line
    if not (libraries and line.is_cxx_driver) or line.has("-static-libstdc++", "-stdlib=libc++"):
        return None
    named = (library.path for library in link.inputs if library.stem == stem(_SONAME))
    if not (taken := next(named, None) or toolchain.cxx_runtime(line)):
        return None
    for library in libraries:
        beside = f"{posixpath.dirname(library)}/{_SONAME}"
        if (version := _lacking_version(toolchain, library, taken)) and toolchain.target.fs.is_file(beside):
            return CxxShortfall(library, version, taken, beside)
    return None


def _lacking_version(toolchain: Toolchain, library: str, runtime: str) -> str | None:
    user, provider = map(toolchain.target.binaries.get, (library, runtime))
    with suppress(ElfError):
        if user and provider:
            return max(set(user.symbols.version_needs.get(_SONAME, ())) - set(provider.symbols.versions), default=None)
    return None
