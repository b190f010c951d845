"""A conda package in a channel, and its unpacked copy in a package cache."""

from __future__ import annotations

import json
import os
import platform
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from mkldoctor.errors import InputError
from mkldoctor.fs import FileSystem

_SUFFIX = re.compile(r"\.(conda|tar\.bz2)$")
_MD5_LENGTH = 32


class CondaArchive(NamedTuple):
    url: str  # without a suffix where conda's plan names a package that it has in its cache
    digest: str = ""  # SHA-256 or MD5

    @classmethod
    def at(cls, place: str, digest: str, folder: str) -> CondaArchive:
        """`place` is an address, or a path from this folder. Raises ValueError if it is no package's."""
        url = place if "://" in place else Path(os.path.abspath(os.path.join(folder, place))).as_uri()
        if not (re.fullmatch(r"\w\S*", url) and _SUFFIX.search(url) and re.fullmatch(r"[0-9a-f]*", digest)):
            raise ValueError(place)
        return cls(str(url), str(digest))

    @property
    def stem(self) -> str:
        """NAME-VERSION-BUILD."""
        return _SUFFIX.sub("", unquote(self.url.rpartition("/")[2]))

    @property
    def checksum(self) -> dict[str, str]:
        """As a record has it."""
        return {"md5" if len(self.digest) == _MD5_LENGTH else "sha256": self.digest} if self.digest else {}


class CachedPackage(NamedTuple):
    archive: CondaArchive
    folder: str


def own_subdir() -> str:
    return "linux-" + {"x86_64": "64", "i686": "32"}.get(platform.machine(), platform.machine())


def in_caches(archives: Iterable[CondaArchive], caches: Sequence[str]) -> list[CachedPackage]:
    """Those that are there. Channels may each have a package of one name, which the checksum tells apart."""
    folders: dict[str, list[str]] = {}
    for folder in (folder for cache in caches for folder in _unpacked(cache)):
        folders.setdefault(os.path.basename(folder), []).append(folder)
    found = ((archive, _holding(archive, folders.get(archive.stem, ()))) for archive in archives)
    return [CachedPackage(archive, folder) for archive, folder in found if folder]


def read_record(path: str) -> dict[str, Any]:
    try:
        record = json.loads(FileSystem().text(path))
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(path, "missing or damaged; clean the package cache")
    return record


def _unpacked(cache: str) -> Iterator[str]:
    """mamba 2 keeps them under their channel's address, and the others at the top."""
    for folder, subfolders, _ in os.walk(cache):
        if os.path.isfile(f"{folder}/info/index.json"):
            subfolders.clear()
            if os.path.isfile(f"{folder}/info/repodata_record.json"):  # written last
                yield folder


def _holding(archive: CondaArchive, folders: Iterable[str]) -> str | None:
    return next((at for at in folders if _describes(read_record(f"{at}/info/repodata_record.json"), archive)), None)


def _describes(record: Mapping[str, Any], archive: CondaArchive) -> bool:
    for kind, digest in archive.checksum.items():
        if record.get(kind):
            return bool(record[kind] == digest)
    # The ends only, since the tools differ in what they keep of a password or a token.
    return str(record.get("url")).split("/")[-3:-1] == archive.url.split("/")[-3:-1]
