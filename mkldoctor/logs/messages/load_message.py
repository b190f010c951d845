"""What every message of a loader has: the file that it is about."""

from __future__ import annotations

import posixpath
import re

from mkldoctor.atlas import mkl
from mkldoctor.frozen import frozen
from mkldoctor.location import Location
from mkldoctor.logs.message import Message

BY_MKL = re.compile(r"(?i)MKL ERROR")


@frozen
class LoadMessage(Message):
    """An error of a loader, about a file."""

    has_one_cause = True

    file: str | None  # the program or library that the message is about, if it says

    @property
    def name(self) -> str:
        return posixpath.basename(self.file or "")

    @property
    def who(self) -> str:
        """The start of a summary: `libmxnet.so`, `faiss`, `the program`."""
        return self.name or next(iter(self.clues.packages), "the program")

    @property
    def names_involved(self) -> tuple[str, ...]:
        return (self.name,) if self.name else ()

    @property
    def locations(self) -> tuple[Location, ...]:
        return (Location(self.file),) if self.file else ()

    @property
    def package(self) -> str | None:
        """The Python package that holds the file, or else that was being imported."""
        inside = re.search(r"-packages/(\w+)(?:\.libs)?/", posixpath.normpath(self.file or ""))
        return inside[1] if inside else next(iter(self.clues.packages), None)

    @property
    def mkl_folder(self) -> str | None:
        """Where the text says that MKL's libraries are."""
        files = (self.file or "", *self.clues.paths)
        found = next((path for path in files if path.startswith("/") and mkl.is_part(path)), None)
        return posixpath.dirname(posixpath.normpath(found)) if found else None

    @property
    def is_passed_on_by_mkl(self) -> bool:
        return bool(BY_MKL.search(self.line))
