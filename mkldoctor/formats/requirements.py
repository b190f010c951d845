"""What the user asks pip for, in arguments and in requirements files, read the way pip reads them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import unquote

from packaging.requirements import InvalidRequirement, Requirement

from mkldoctor import limits
from mkldoctor.decoding import encoding_of, why_not_text
from mkldoctor.errors import InputError, reason_of
from mkldoctor.formats.credentials import redacted

_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://|file:", re.I)
_ARCHIVE = re.compile(r".*\.(whl|zip|tar|tgz|tar\.(gz|bz2|xz))")
_MANIFESTS = (".lock", ".toml", ".yml", ".yaml", ".json", ".cfg", "setup.py", "Pipfile")
_NOT_A_PROJECT = (
    "a manifest or lock file; one of uv, Poetry, pixi or conda is checked apart from requirements and without --root, "
    "and any other as a pylock.toml or a requirements file"
)
# A wildcard or a local version after an operator that orders: `>=1.10.*`, `>=2.1+cpu`.
_LEGACY_BOUND = re.compile(r"([<>]=?\s*\d[\w.!]*?)(?:\.?\*|\+[\w.]+)(?=[\s,;)]|$)")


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
    legacy: str | None = None  # as it was written, if only a pip before 24.1 takes it that way

    @property
    def digests(self) -> list[str]:
        """The SHA-256s that it allows."""
        return re.findall(r"--hash[ =]+sha256:(\w+)", self.text)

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
    is_locked: bool = False  # `wanted` is everything, so nothing's own requirements are followed
    _files_read: set[tuple[str, bool]] = field(default_factory=set)
    _text: limits.Budget = field(default_factory=lambda: limits.Budget(limits.REQUIREMENTS_TEXT))
    _lines: limits.Budget = field(default_factory=lambda: limits.Budget(limits.REQUIREMENTS_LINES))

    def add(self, argument: str) -> None:
        if argument.endswith((".txt", ".in")) and os.path.isfile(argument):
            raise InputError(argument, "a requirements file needs -r before it")
        if argument.endswith(_MANIFESTS) and os.path.isfile(argument):  # pip would ask the index for `uv-lock`
            raise InputError(argument, _NOT_A_PROJECT)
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
        data = _bytes_of(path)
        real = os.path.realpath(path)
        if real in within:
            raise InputError(path, "includes itself")
        limits.INCLUDE_DEPTH.enforce(len(within) + 1, path)
        self._text.spend(len(data), path)
        if (real, constrains) in self._files_read:  # a second time adds nothing
            return
        self._files_read.add((real, constrains))
        for text, place in _logical_lines(data, path):
            self.add_line(text, place, constrains=constrains, within=(*within, real))

    def add_line(self, text: str, place: Place, *, constrains: bool = False, within: tuple[str, ...] = ()) -> None:
        self._lines.spend(1, place.file)
        text = self._filled_in(text, place)
        if option := _OPTION.fullmatch(text):
            self._add_option(option, place, within)
        else:
            (self.constraints if constrains else self.wanted).append(_wanted(text, place))

    def _filled_in(self, text: str, place: Place) -> str:
        def value_of(reference: re.Match[str]) -> str:
            value = self.variables.get(reference[1]) or reference[0]
            self._text.spend(len(value), str(place))
            return value

        return re.sub(r"\$\{([A-Z0-9_]+)\}", value_of, text)

    def _add_option(self, option: re.Match[str], place: Place, within: tuple[str, ...]) -> None:
        limits.REQUIREMENT_LENGTH.enforce(len(option[0]), str(place))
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


def _logical_lines(data: bytes, path: str) -> Iterator[tuple[str, Place]]:
    """Continuations are joined first and comments dropped second, as in pip."""
    encoding = _encoding(data)
    try:
        lines = data.decode(encoding).splitlines()
    except (ValueError, LookupError):
        raise InputError(path, f"not a requirements file: it is not {encoding} text") from None
    # pip also ends a line at a lone CR or a form feed, and a line editor does not.
    is_editable = encoding.startswith("utf-8") and len(lines) == data.count(b"\n") + (not data.endswith(b"\n"))
    parts: list[str] = []
    for number, line in enumerate([*lines, ""], 1):
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            parts.append(line.strip("\\"))
            continue
        if joined := _COMMENT.sub("", "".join([*parts, " " if is_comment else "", line])).strip():
            yield joined, Place(path, number - len(parts), is_editable and not parts and "--hash" not in joined)
        parts = []


def _bytes_of(path: str) -> bytes:
    """It may be a pipe, as in `-r <(pip freeze)`."""
    try:
        with open(path, "rb") as file:
            data = file.read(limits.REQUIREMENTS_TEXT.most + 1)
    except (OSError, ValueError) as error:
        raise InputError(path, reason_of(error) if isinstance(error, OSError) else "not a file's name") from None
    limits.REQUIREMENTS_TEXT.enforce(len(data), path)
    if reason := why_not_text(data):
        raise InputError(path, reason)
    return data


def _encoding(data: bytes) -> str:
    """As in pip, a comment in the first two lines may name it."""
    declared = re.match(rb"(?:.*\n)??#.*coding[:=]\s*([-\w.]+)", data[:1000])
    encoding = encoding_of(data)
    return declared[1].decode() if declared and encoding == "utf-8" else encoding


def _wanted(text: str, place: Place | None) -> RequirementLine:
    try:
        return _parsed(text, place)
    except InputError as error:
        specifiers, semicolon, marker = text.partition(";")
        is_short = len(specifiers) <= limits.REQUIREMENT_LENGTH.most
        if not (is_short and _LEGACY_BOUND.search(specifiers)):
            raise
        try:
            line = _parsed(_LEGACY_BOUND.sub(r"\1", specifiers) + semicolon + marker, place)
        except InputError:
            raise error from None
        return line._replace(legacy=specifiers.partition(" --")[0].strip())


def _parsed(text: str, place: Place | None) -> RequirementLine:
    words = re.split(r"\s--?[a-zA-Z]", text, maxsplit=1)[0].rstrip() if place else text  # --hash and the like follow
    limits.REQUIREMENT_LENGTH.enforce(len(words), str(place or "an argument"))
    is_file = os.path.isfile(words)  # whose name may hold a semicolon
    parts = (words, "", "") if is_file else words.partition("; " if _URL.match(words) else ";")
    location, _, marker = (part.strip() for part in parts)
    if with_extras := re.fullmatch(r"(.+)(\[[^\[]*\])", location):
        location, extras = with_extras.groups()
    else:
        extras = ""
    is_path = "/" in location or location.startswith(".") or _ARCHIVE.fullmatch(location)
    try:
        if is_path and not re.match(r"[\w.-]+\s*(\[[^\]]*\]\s*)?@\s*[\w+]+:", words):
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
    may_not_apply = requirement.marker and location.endswith(".whl")  # pip opens it only if the marker holds
    if is_local and not may_not_apply and not os.path.exists(location):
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
