"""The host's files, or those under a root folder."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from mkldoctor import limits
from mkldoctor.decoding import text_of, why_not_text
from mkldoctor.errors import InputError, reason_of
from mkldoctor.fs import host
from mkldoctor.fs.unreadable import is_unreadable

_LARGEST_KERNEL_FILE = 1 << 16
MAX_LINKS = 40  # the kernel's own limit
_LONGEST_PATH = 4096  # likewise
_LARGEST_WHOLE_FILE = 256 << 20


class Entry(NamedTuple):
    name: str
    is_dir: bool
    is_link: bool


class FileSystem:
    """Paths are absolute, as the target sees them. Links never lead out of `root`.

    A view remembers the links it has followed, so take a new one after the files change.
    """

    def __init__(self, root: str = "") -> None:
        self.root = root.rstrip("/")
        self._real: dict[str, str] = {"": "/", "/": "/"}
        self._refused: dict[str, str] = {}

    def realpath(self, path: str) -> str:
        """The path with every link followed. Raises OSError for a loop."""
        if len(path) > _LONGEST_PATH:  # the kernel will refuse it as it is
            return path
        return self._resolve(path, [MAX_LINKS])

    def resolved(self, path: str) -> str:
        """The same, but a loop leaves the path as it is."""
        try:
            return self.realpath(path)
        except OSError:
            return path

    def host_path(self, path: str) -> str:
        """Where this process can open the file."""
        return self._on_host(self.realpath(path))

    def link_target(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        try:
            return self._readlink(f"{self.realpath(folder).rstrip('/')}/{name}")
        except OSError:
            return None

    def stat(self, path: str) -> os.stat_result:
        try:
            return host.stat(self.host_path(path))
        except ValueError:  # a NUL in a name that came from a file
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from None

    def exists(self, path: str) -> bool:
        return self._mode(path) != 0

    def has_entry(self, path: str) -> bool:
        """True also for a link that leads nowhere."""
        return self.exists(path) or self.link_target(path) is not None

    def is_file(self, path: str) -> bool:
        return stat.S_ISREG(self._mode(path))

    def is_dir(self, path: str) -> bool:
        return stat.S_ISDIR(self._mode(path))

    def entries(self, folder: str, containing: str = "") -> list[Entry]:
        """The subfolders, and the other entries whose names contain this text."""
        with os.scandir(self.host_path(folder)) as found:
            return [
                Entry(entry.name, entry.is_dir(follow_symlinks=False), entry.is_symlink())
                for entry in found
                if containing in entry.name or entry.is_dir(follow_symlinks=False)
            ]

    def names(self, folder: str) -> list[str]:
        """The sorted names in a folder; none if it cannot be listed."""
        try:
            return sorted(entry.name for entry in self.entries(folder))
        except OSError as error:
            self._note(folder, error)
            return []
        except ValueError:
            return []

    def glob(self, folder: str, pattern: str) -> list[str]:
        """Paths under a literal `folder` that match a relative pattern."""
        paths = [folder.rstrip("/")]
        for part in pattern.split("/"):
            if "*" in part or "[" in part:
                paths = [f"{path}/{name}" for path in paths for name in self.names(path) if fnmatchcase(name, part)]
            else:
                paths = [f"{path}/{part}" for path in paths if self.exists(f"{path}/{part}")]
        return paths

    def walk(
        self,
        top: str,
        enter: Callable[[str, str], bool] = lambda folder, name: True,
        on_error: Callable[[str, OSError], None] = lambda folder, error: None,
        containing: str = "",
    ) -> Iterator[tuple[str, list[Entry]]]:
        """Each folder with what it holds, shallowest first. Links to folders are not followed."""
        folders = [top.rstrip("/")]
        for folder in folders:
            try:
                entries = sorted(self.entries(folder, containing))
            except OSError as error:
                self._note(folder, error)
                on_error(folder, error)
                continue
            yield folder, entries
            real = self.realpath(folder).rstrip("/")
            for entry in entries:
                if entry.is_dir and enter(folder, entry.name):
                    folders.append(f"{folder}/{entry.name}")
                    self._real[folders[-1]] = f"{real}/{entry.name}"  # the listing has shown that it is no link

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Up to `size` bytes of a regular file. Pipes and devices are never opened."""
        status = self.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "not a regular file")
        if status.st_size == 0:  # files in /proc and /sys state no size
            return host.read(self.host_path(path), offset, min(size, _LARGEST_KERNEL_FILE))
        if offset > status.st_size:
            return b""
        return host.read(self.host_path(path), offset, min(size, status.st_size - offset))

    def reader(self, path: str) -> Callable[[int, int], bytes]:
        """`read` for many parts of one file, which is looked at only once."""
        if not self.is_file(path):
            raise OSError(errno.EINVAL, "not a regular file")
        return partial(host.read, self.host_path(path))

    def read_bytes(self, path: str, limit: int = _LARGEST_WHOLE_FILE) -> bytes:
        if self.stat(path).st_size > limit:
            raise OSError(errno.EFBIG, f"larger than the limit of {limit >> 20} MiB")
        return self.read(path, 0, limit)

    def text(self, path: str) -> str:
        """A file's text, in whatever encoding; empty if it cannot be read. Where that matters, use `text_if_any`."""
        try:
            return text_of(self.read_bytes(path, limits.TEXT_FILE.most))
        except OSError as error:
            self._note(path, error)
            return ""

    def verbatim_text(self, path: str) -> str:
        """Byte for byte, as the loader reads its own files: to it, a byte-order mark or a CR is part of a name."""
        try:
            return os.fsdecode(self.read_bytes(path, limits.TEXT_FILE.most))
        except OSError as error:
            self._note(path, error)
            return ""

    def text_if_any(self, path: str, limit: limits.Limit = limits.TEXT_FILE) -> str | None:
        """None if there is no such file. Raises InputError for one that is unreadable, too large or not text."""
        try:
            limit.enforce(self.stat(path).st_size, path)
            data = self.read(path, 0, limit.most)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
                return None
            raise InputError(path, reason_of(error)) from None
        if reason := why_not_text(data):
            raise InputError(path, reason)
        return text_of(data)

    def why_unreadable(self, path: str) -> str | None:
        """Why `text` came back empty, if the file is not."""
        try:
            self.read_bytes(path, limits.TEXT_FILE.most)
        except OSError as error:
            return reason_of(error)
        return None

    def refusals(self, under: Iterable[str]) -> dict[str, str]:
        """What has so far passed for absent or empty in these folders because it could not be read, with the reason."""
        tops = tuple(f"{top.rstrip('/')}/" for top in under)
        refused = [(path, reason) for path, reason in self._refused.items() if f"{path}/".startswith(tops)]
        return {self._obstacle(path): reason for path, reason in refused}

    def _obstacle(self, path: str) -> str:
        """The path itself, or the folder above it that cannot be entered."""
        while path and not self.exists(path):
            path = path.rpartition("/")[0]
        return path or "/"

    def _note(self, path: str, error: OSError) -> None:
        if is_unreadable(error):
            self._refused[path] = reason_of(error)

    def _mode(self, path: str) -> int:
        try:
            return self.stat(path).st_mode
        except OSError as error:
            self._note(path, error)
            return 0

    def _on_host(self, real: str) -> str:
        return self.root + real

    def _readlink(self, path: str) -> str | None:
        try:
            return host.link_target(self.root + path)
        except (OSError, ValueError):
            return None

    def _resolve(self, path: str, links_left: list[int]) -> str:
        if (known := self._real.get(path)) is not None:
            return known
        folder, _, name = path.rpartition("/")
        if (real := self._real.get(folder)) is None:
            real = "/"
            for part in folder.split("/"):
                real = self._step(real, part, links_left)
            self._real[folder] = real
        real = self._real[path] = self._step(real, name, links_left)
        return real

    def _step(self, real_folder: str, name: str, links_left: list[int]) -> str:
        if name in ("", "."):
            return real_folder
        if name == ".." and self.is_dir(real_folder):  # the kernel cannot step out of a folder that is not there
            return real_folder.rpartition("/")[0] or "/"
        if name == "..":
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        path = f"{real_folder.rstrip('/')}/{name}"
        if (target := self._readlink(path)) is None:
            return path
        links_left[0] -= 1
        if links_left[0] < 0:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        return self._resolve(target if target.startswith("/") else f"{real_folder}/{target}", links_left)
