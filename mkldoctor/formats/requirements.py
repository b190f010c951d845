"""What the user asks pip for, in arguments and in requirements files, read the way pip reads them."""

from __future__ import annotations

import codecs
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from mkldoctor.errors import InputError, reason_of
from mkldoctor.formats.credentials import redacted

LARGEST_FILE = 16 << 20
MAX_NESTED = 40
_MARKS = {  # UTF-32 first: its little-endian mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|file:", re.I)
_ARCHIVE = re.compile(r".*\.(whl|zip|tar|tgz|tar\.(gz|bz2|xz))")


class Place(NamedTuple):
    file: str
    line: int
    is_plain: bool = False  # one line of UTF-8 with no hash, which a line editor can rewrite

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class RequirementLine(NamedTuple):
    text: str  # as pip takes it, with its hashes
    requirement: Requirement  # a wheel's stands for its name and version; a nameless source's for its marker only
    kind: Literal["index", "download", "wheel", "source"]
    location: str = ""  # the path or address, for all but `index`
    place: Place | None = None

    def __str__(self) -> str:
        return redacted(self.location or str(self.requirement))


@dataclass
class InstallRequest:
    variables: Mapping[str, str]
    arguments: Sequence[str] = ()  # of the `pip install` that the user has in mind
    wanted: list[RequirementLine] = field(default_factory=list)
    constraints: list[RequirementLine] = field(default_factory=list)
    options: list[str] = field(default_factory=list)  # lines such as --index-url, which only the installer reads
    included: list[str] = field(default_factory=list)  # -r and -c lines that only the installer can fetch

    def add(self, argument: str) -> None:
        if argument.endswith((".txt", ".in")) and os.path.isfile(argument):
            raise InputError(argument, "a requirements file needs -r before it")
        wanted = _wanted(argument.strip(), None)
        if wanted.kind == "wheel":  # it goes into a requirements file, where a path cannot hold every character
            extras = f"[{','.join(sorted(wanted.requirement.extras))}]".replace("[]", "")
            wanted = wanted._replace(text=f"{wanted.requirement.name}{extras} @ {_file_url(wanted.location)}")
        self.wanted.append(wanted)

    def add_file(self, path: str, *, constrains: bool = False, within: tuple[str, ...] = ()) -> None:
        if _URL.match(path) and not path.startswith("file:"):
            self.included.append(f"{'-c' if constrains else '-r'} {path}")
            return
        path = _local_path(path)
        lines = list(_logical_lines(path))
        if os.path.realpath(path) in within or len(within) > MAX_NESTED:
            raise InputError(path, "includes itself")
        for text, place in lines:
            text = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda found: self.variables.get(found[1]) or found[0], text)
            if option := _OPTION.fullmatch(text):
                self._add_option(option, place, (*within, os.path.realpath(path)))
            else:
                (self.constraints if constrains else self.wanted).append(_wanted(text, place))

    def _add_option(self, option: re.Match[str], place: Place, within: tuple[str, ...]) -> None:
        try:
            name, (value, *rest) = option[1], shlex.split(option[2]) or [""]
        except ValueError:
            raise InputError(str(place), "a quotation is not closed") from None
        beside = value if _URL.match(value) else os.path.join(os.path.dirname(place.file), value)
        if name in ("-r", "--requirement", "-c", "--constraint"):
            self.add_file(beside, constrains=name in ("-c", "--constraint"), within=within)
        elif name in ("-e", "--editable"):
            self.wanted.append(RequirementLine(option[0], Requirement("source"), "source", value, place))
        elif name in ("-f", "--find-links") and os.path.exists(beside):
            self.options.append(" ".join(["--find-links", _file_url(beside), *map(shlex.quote, rest)]))
        else:
            self.options.append(option[0])


def _logical_lines(path: str) -> Iterator[tuple[str, Place]]:
    """Continuations are joined first and comments dropped second, as in pip."""
    text, is_utf8 = _decoded(path)
    parts: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            parts.append(line.strip("\\"))
            continue
        if joined := _COMMENT.sub("", "".join([*parts, " " if is_comment else "", line])).strip():
            yield joined, Place(path, number - len(parts), is_utf8 and not parts and "--hash" not in joined)
        parts = []


def _decoded(path: str) -> tuple[str, bool]:
    try:
        with open(path, "rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        raise InputError(path, reason_of(error) if isinstance(error, OSError) else "not a file's name") from None
    if len(data) > LARGEST_FILE:
        raise InputError(path, f"larger than the limit of {LARGEST_FILE >> 20} MiB")
    declared = re.match(rb"(?:.*\n)??#.*coding[:=]\s*([-\w.]+)", data)
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    encoding = encoding or (declared[1].decode() if declared else "utf-8")
    try:
        return data.decode(encoding), encoding.startswith("utf-8")
    except (ValueError, LookupError):
        raise InputError(path, f"not a requirements file: it is not {encoding} text") from None


def _wanted(text: str, place: Place | None) -> RequirementLine:
    words = re.split(r"\s+--?[a-zA-Z]", text, maxsplit=1)[0] if place else text  # --hash and the like follow
    is_file = os.path.isfile(words)  # whose name may hold a semicolon
    parts = (words, "", "") if is_file else words.partition("; " if _URL.match(words) else ";")
    location, _, marker = (part.strip() for part in parts)
    location, extras = (found[1], found[2]) if (found := re.fullmatch(r"(.+)(\[.*\])", location)) else (location, "")
    is_path = "/" in location or location.startswith(".") or _ARCHIVE.fullmatch(location)
    try:
        if is_path and not re.match(r"[\w.-]+\s*(\[.*\])?\s*@\s*[\w+]+:", words):
            requirement = Requirement(_named_by(location, extras) + (f"; {marker}" if marker else ""))
        else:
            requirement = Requirement(words)
            location = requirement.url or ""
    except (InvalidRequirement, RecursionError):
        subject = f"{place}: {words}" if place else words
        raise InputError(redacted(subject), "neither a requirement that pip takes, nor a wheel") from None
    if not location:
        return RequirementLine(text, requirement, "index", place=place)
    is_local = not _URL.match(location) or location.startswith("file:")
    location = _local_path(location) if is_local else location
    if is_local and not os.path.exists(location):
        raise InputError(location, "no such file or directory")
    if not _file_name(location).endswith(".whl"):
        return RequirementLine(text, requirement, "source", location, place)
    return RequirementLine(text, requirement, "wheel" if is_local else "download", location, place)


def _named_by(location: str, extras: str) -> str:
    wheel = re.fullmatch(r"([A-Za-z0-9][\w.]*)-(\d[\w.+!]*)-.*\.whl", _file_name(location))
    return f"{wheel[1]}{extras}=={wheel[2]}" if wheel else "source"


def _file_name(location: str) -> str:
    return (unquote(re.split("[#?]", location)[0]) if _URL.match(location) else location).rpartition("/")[2]


def _local_path(location: str) -> str:
    url = re.match(r"file:(?://(?:localhost)?)?([^#?]*)", location)
    return unquote(url[1]) if url else location


def _file_url(path: str) -> str:
    from pathlib import Path

    return Path(path).absolute().as_uri()
