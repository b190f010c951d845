"""Paths that only the user's shell can find, for a machine that is known only from a log."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from mkldoctor.atlas import mkl
from mkldoctor.frozen import frozen
from mkldoctor.text import command_line, quote


@frozen
class Variable:
    """The value of one of the shell's variables, and the path that follows it."""

    name: str
    rest: str = ""

    @property
    def word(self) -> str:
        return f"${self.name}{self.rest}"

    @property
    def in_a_list(self) -> str:
        """One that may not be set is left unquoted, so that it vanishes: an empty path stops older releases of find."""
        return f'"{self.word}"' if self.name in ("HOME", "PWD") else self.word


class Lookup(ABC):
    @property
    @abstractmethod
    def title(self) -> str:
        """A file name that stands for what it finds."""

    @property
    @abstractmethod
    def script(self) -> str:
        """Shell code that prints the path, and fails if there is none."""

    @property
    def script_for_an_image(self) -> str:
        """The same, where mkldoctor may not be installed."""
        return self.script

    def followed_by(self, line: str, *, in_an_image: bool = False) -> str:
        """Run `line` with the path in `$found`, and not at all if there is none."""
        return f"found=$({self.script_for_an_image if in_an_image else self.script}) && {line}"


@frozen
class FindFile(Lookup):
    """A library, by a shell pattern. `mkldoctor find` searches for it, and plain `find` where that is not installed."""

    pattern: str
    places: tuple[str | Variable, ...] = ("/",)  # nearest first
    having: str | None = None  # a symbol or version that the file must have
    near: tuple[str, ...] = ()  # those of the places that only the log knows of

    @property
    def title(self) -> str:
        return re.sub(r"[^\w.+-]", "", self.pattern, flags=re.A)

    @property
    def listing(self) -> str:
        """Shell code that prints every such file."""
        places = " ".join(quote(place) if isinstance(place, str) else place.in_a_list for place in self.places)
        test = f" -exec grep -lw {quote(self.having)} {{}} +" if self.having else ""
        return f"find {places} -name {quote(self.pattern)}{test} 2>/dev/null"

    @property
    def script(self) -> str:
        under = (word for folder in self.near for word in ("--under", folder))
        return command_line(
            ["mkldoctor", "find", self.pattern, *under, *(("--having", self.having) if self.having else ())]
        )

    @property
    def script_for_an_image(self) -> str:
        return f"{self.listing} | grep -m1 -v {mkl.FOLDER_OF_32_BIT}"


@frozen
class CompilerFile(Lookup):
    """The copy of a library that GCC links."""

    name: str

    @property
    def title(self) -> str:
        return FindFile(self.name).title

    @property
    def script(self) -> str:
        return f'realpath -e "$(gcc -print-file-name={quote(self.name)})"'


@frozen
class PythonPrefix(Lookup):
    """The environment of the `python3` on PATH."""

    @property
    def title(self) -> str:
        return "python-prefix"

    @property
    def script(self) -> str:
        return "python3 -c 'import sys; print(sys.prefix)'"


@frozen
class FolderOf:
    """The folder of what a lookup finds."""

    file: Lookup


# A value is its parts, joined. It holds at most one lookup, as often as it likes.
Part = str | Variable | Lookup | FolderOf
_SAFE_IN_DOUBLE_QUOTES = re.compile(r"[A-Za-z0-9_@%+=:,./ -]*")


def lookup_in(parts: Iterable[Part]) -> Lookup | None:
    files = (part.file if isinstance(part, FolderOf) else part for part in parts)
    return next((file for file in files if isinstance(file, Lookup)), None)


def in_double_quotes(part: Part) -> str:
    """Shell text for use between double quotes, after the lookup has set `$found`."""
    if isinstance(part, Variable):
        return part.word
    if isinstance(part, FolderOf):
        return "${found%/*}"
    if isinstance(part, Lookup):
        return "${found}"
    return part if _SAFE_IN_DOUBLE_QUOTES.fullmatch(part) else f'"{quote(part)}"'
