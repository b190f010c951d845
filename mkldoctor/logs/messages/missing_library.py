"""What glibc's loader, ld and the programs that pass their words on say of a library that is not found."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable
from re import Match
from typing import Literal

from mkldoctor.atlas import mkl
from mkldoctor.atlas.other_projects import other_project_of
from mkldoctor.atlas.products import Product, is_math_library, is_renamed, product_of, stem
from mkldoctor.frozen import frozen
from mkldoctor.logs.message import Message
from mkldoctor.logs.messages.load_message import BY_MKL, LoadMessage
from mkldoctor.logs.messages.mkl_loader import MklCannotLoad
from mkldoctor.logs.patterns import FILE, PatternTable, ReaderState, file_before

patterns = PatternTable()
_AT_START = re.compile(r"error while loading shared libraries")


@frozen
class LibraryNotOpened(LoadMessage):
    """The loader found no file for a name."""

    names: tuple[str, ...]  # all of one product
    linker: str | None = None  # ld's `needed by ..., not found`
    by_musl: bool = False
    is_optional: bool = False  # the program goes on without it

    @property
    def soname(self) -> str:
        return posixpath.basename(self.names[0])

    @property
    def product(self) -> Product | None:
        return product_of(self.soname)

    @property
    def severity(self) -> Literal["error", "info"]:
        return "info" if self.is_optional else "error"

    @property
    def is_renamed(self) -> bool:
        """A wheel's private copy, such as `libgomp-a34b3233.so.1`."""
        return ".so" in self.soname and is_renamed(self.soname)

    @property
    def names_involved(self) -> tuple[str, ...]:
        return tuple(map(posixpath.basename, self.names))

    @property
    def is_math(self) -> bool:
        return self.product is not None

    @property
    def variant(self) -> Hashable:
        project = None if self.product else other_project_of(stem(self.soname))
        return self.product or (project and project.title), self.is_optional


@patterns.reads(
    "cannot open shared object",
    r"cannot open shared object(?! file\))",
    "ImportError: libmkl_rt.so.2: cannot open shared object file: No such file or directory",
)
def _not_opened(match: Match[str], state: ReaderState) -> Message | None:
    if not (path := file_before(match) or _library_before(match)):
        return None
    name = posixpath.basename(path)
    if mkl.is_kernel(name) or (mkl.is_part(name) and BY_MKL.search(match.string)):
        return MklCannotLoad(path if "/" in path else None, (name,), is_absent=True)
    start = _AT_START.search(match.string)
    return LibraryNotOpened(start and file_before(start, program=True), (path,), is_optional=_is_optional(match))


def _is_optional(match: Match[str]) -> bool:
    """TensorFlow goes on without the library."""
    return "Could not load dynamic library" in match.string


def _library_before(match: Match[str]) -> str | None:
    word = file_before(match, program=True) or ""
    return f"{word}.so" if word.startswith("lib") and word != "libraries" else None


@patterns.reads("=> not found", r"=> not found", "libmkl_core.so.2 => not found")
def _listed_by_ldd(match: Match[str], state: ReaderState) -> Message | None:
    words = match.string[max(match.start() - 300, 0) : match.start()].split()
    return LibraryNotOpened(None, (words[-1],)) if words and ".so" in words[-1] else None


@patterns.reads(
    ", needed by",
    rf"warning: ({FILE}), needed by ({FILE}), not found",
    "/usr/bin/ld: warning: libiomp5.so, needed by libmklml_intel.so, not found (try using -rpath)",
)
def _not_found_by_ld(match: Match[str], state: ReaderState) -> Message:
    return LibraryNotOpened(match[2], (match[1],), linker=file_before(match, program=True) or "ld")


@patterns.reads(
    "third-party dynamic library",
    rf"third-party dynamic library \(({FILE})\)",
    "The third-party dynamic library (libmklml_intel.so) that Paddle depends on is not configured correctly.",
)
@patterns.reads(
    "load library|load dynamic library|load shared library|find dynamic library",
    rf"(?i)(?:not|failed to|unable to) (?:load|find) (?:dynamic |shared )?library:? ['\"]?({FILE})",
    'ERROR: could not load library "libmkl_rt.so"',
)
@patterns.reads(
    "shared library mkl", r"(?i)shared library (mkl\w{1,40}) not found", "ImportError: Shared library mkl_rt not found."
)
@patterns.reads(
    "mkl_rt",
    r"(?i)(?:not|failed to|unable to) (?:load|find|locate) [\w ]{0,30}?((?:lib)?mkl_rt[.so\d]{0,6})",
    "ImportError: Unable to load the MKL libraries through libmkl_rt.",
)
def _not_opened_by_host(match: Match[str], state: ReaderState) -> Message | None:
    name = posixpath.basename(match[1]).rstrip(".")
    name = ("" if name.startswith("lib") else "lib") + name + ("" if "." in name else ".so")
    gives_reason = re.search(r"cannot open shared|undefined symbol|version `|cannot allocate", match.string)
    return (
        LibraryNotOpened(None, (name,), is_optional=_is_optional(match))
        if is_math_library(name) and not gives_reason
        else None
    )


@patterns.reads(
    "load any of",
    rf"Unable to load any of {{(lib{FILE})",
    "Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9, libcudnn_ops.so}",
)
@patterns.reads(
    "cannot be loaded",
    rf"Library (lib{FILE}) is not found or cannot be loaded",
    "RuntimeError: Library libcublas.so.12 is not found or cannot be loaded",
)
def _not_opened_on_demand(match: Match[str], state: ReaderState) -> Message:
    return LibraryNotOpened(None, (match[1],))
