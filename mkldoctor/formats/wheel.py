"""A wheel: what it says of itself, and where an installer puts each member."""

from __future__ import annotations

import os
import posixpath
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from mkldoctor import limits
from mkldoctor.decoding import text_of
from mkldoctor.errors import InputError, reason_of

# Relative to site-packages, as in an installed RECORD.
_DATA_FOLDERS = {"purelib": "", "platlib": "", "data": "../../../", "scripts": "../../../bin/"}
_DAMAGE = (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError, OSError)


class WheelMember(NamedTuple):
    wheel: Wheel
    entry: ZipInfo

    @property
    def size(self) -> int:
        return self.entry.file_size

    def read(self, offset: int, size: int) -> bytes:
        with self.opened() as stream:
            stream.seek(offset)
            return stream.read(size)

    def chunks(self) -> Iterator[bytes]:
        with self.opened() as stream:
            while chunk := stream.read(1 << 20):
                yield chunk

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        try:
            with self.wheel.archive.open(self.entry) as stream:
                yield stream
        except _DAMAGE as error:
            raise InputError(self.wheel.path, f"{self.entry.filename} in it is damaged ({error})") from None


class Wheel:
    """Raises InputError for a file that pip would refuse. Whoever opens one closes its `archive`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.archive = _open(path)
        try:
            self.name, version, _, self.tags = parse_wheel_filename(os.path.basename(path))
            self.version = str(version)
            self._require_harmless()
            self.info_folder = self._info_folder()
            self._headers = self._text("METADATA").partition("\n\n")[0]
        except (InvalidWheelFilename, InvalidVersion):
            self.archive.close()
            raise InputError(path, "its name is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl, which pip needs") from None
        except InputError:
            self.archive.close()
            raise

    @property
    def requirements(self) -> list[str]:
        return self._header("Requires-Dist")

    @property
    def requires_python(self) -> str:
        return ",".join(self._header("Requires-Python"))

    def members(self) -> dict[str, WheelMember]:
        """By where each is installed, relative to site-packages."""
        files = (entry for entry in self.archive.infolist() if not entry.filename.endswith("/"))
        return {self._place(entry.filename): WheelMember(self, entry) for entry in files}

    def digests(self) -> dict[str, str]:
        """The hashes in its RECORD, with the same keys as `members`."""
        rows = (line.rsplit(",", 2) for line in self._text("RECORD").splitlines())
        return {self._place(row[0].strip('"')): row[1] for row in rows if len(row) == 3}

    def _place(self, name: str) -> str:
        top, _, rest = posixpath.normpath(name).partition("/")
        if not (top.endswith(".data") and "/" in rest):
            return posixpath.normpath(name)
        kind, _, rest = rest.partition("/")
        return _DATA_FOLDERS.get(kind, f"../../../include/{self.name}/") + rest

    def _require_harmless(self) -> None:
        entries = self.archive.infolist()
        limits.WHEEL_MEMBERS.enforce(len(entries), self.path)
        for entry in entries:
            name = entry.filename
            limits.WHEEL_MEMBER_NAME.enforce(len(name), self.path)
            if name.startswith("/") or ".." in name.split("/") or name in ("", "."):
                raise InputError(self.path, f"its member {name!r} points outside the wheel")
            # zipfile unpacks the other methods in one piece, however large that turns out to be.
            if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise InputError(self.path, f"its member {name!r} is not packed with deflate; pack the wheel again")
        unpacked = sum(entry.file_size for entry in entries)
        limits.WHEEL_SIZE.enforce(unpacked, self.path)
        limits.enforce_growth(os.path.getsize(self.path), unpacked, self.path)

    def _info_folder(self) -> str:
        found = [name for name in self.archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
        if len(found) != 1:
            raise InputError(self.path, f"not a wheel: it has {'several' if found else 'no'} .dist-info/METADATA")
        return posixpath.dirname(found[0])

    def _text(self, name: str) -> str:
        try:
            member = WheelMember(self, self.archive.getinfo(f"{self.info_folder}/{name}"))
        except KeyError:
            return ""
        limits.WHEEL_METADATA.enforce(member.entry.file_size, self.path)
        return text_of(member.read(0, limits.WHEEL_METADATA.most))

    def _header(self, name: str) -> list[str]:
        return re.findall(rf"^{name}: *(\S.*)", self._headers, re.M | re.I)


def _open(path: str) -> ZipFile:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise InputError(path, "not a regular file")
        with open(path, "rb") as file:
            starts_as_zip = file.read(2) == b"PK"
    except (OSError, ValueError) as error:
        raise InputError(path, reason_of(error) if isinstance(error, OSError) else "not a file's name") from None
    try:
        return ZipFile(path)
    except _DAMAGE:
        reason = "cut short or damaged; fetch it again" if starts_as_zip else "not a wheel: it is no zip archive"
        raise InputError(path, reason) from None
