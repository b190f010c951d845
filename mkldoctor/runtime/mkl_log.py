"""The file to which MKL appends its verbose lines, which keeps them out of every process's output."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mkldoctor.cleanup import owned, temporary_file
from mkldoctor.runtime.kernel_stats import KernelStats

_CHUNK = 1 << 18
_FREED_AT_ONCE = 1 << 24
_PUNCH_HOLE = 0x03  # FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE


class MklLog:
    """Reads what is appended from now on. A scratch file gives back the room of what has been read."""

    def __init__(self, path: str, stats: KernelStats, *, is_scratch: bool = False) -> None:
        self.path = path
        self._stats = stats
        self._is_scratch = is_scratch
        self._position = self._size()
        self._freed = 0

    def read_some(self) -> bool:
        """Count the next lines. False if there were none."""
        if self._size() <= self._position:
            return False
        try:
            with open(self.path, "rb") as file:
                file.seek(self._position)
                chunk = file.read(_CHUNK)
        except OSError:
            return False
        if len(chunk) < _CHUNK or b"\n" in chunk:  # the last line may still be being written
            chunk = chunk[: chunk.rfind(b"\n") + 1]
        self._position += len(chunk)
        for line in chunk.decode("latin-1").splitlines():
            self._stats.feed(line)
        if self._is_scratch and self._position - self._freed > _FREED_AT_ONCE:
            self._free()
        return bool(chunk)

    def read_all(self) -> None:
        """Up to the present end, since a process that is left running may never stop."""
        end = self._size()
        while self._position < end and self.read_some():
            pass

    def _size(self) -> int:
        try:
            return os.stat(self.path).st_size
        except OSError:
            return 0

    def _free(self) -> None:
        import ctypes

        with suppress(OSError), open(self.path, "r+b") as file:
            ctypes.CDLL(None).fallocate(file.fileno(), _PUNCH_HOLE, ctypes.c_int64(0), ctypes.c_int64(self._position))
        self._freed = self._position


@contextmanager
def scratch_file() -> Iterator[str]:
    """Not in a folder of its own: a rank on another node could not open it there, and MKL would use standard output."""
    with owned(_create, _remove) as (_, path):
        yield path


@cache
def lasting_file(pid: int) -> str:
    """One for all the traces of a process, since an MKL that is linked in may keep the first path that it is given."""
    with temporary_file() as file:
        return f"/proc/{pid}/fd/{os.dup(file.fileno())}"


def _create() -> tuple[int, str]:
    try:
        return tempfile.mkstemp(prefix="mkldoctor-", suffix=".log")
    except OSError:  # no folder is writable
        descriptor = os.memfd_create("mkldoctor")
        return descriptor, f"/proc/{os.getpid()}/fd/{descriptor}"


def _remove(file: tuple[int, str]) -> None:
    descriptor, path = file
    os.close(descriptor)
    with suppress(OSError):
        if _is_still_named(path):  # MKL would make it again, and fill the disk
            os.symlink(os.devnull, f"{path}.new")
            os.replace(f"{path}.new", path)
        else:
            os.unlink(path)


def _is_still_named(path: str) -> bool:
    """Whether a process that outlives the job has it among its variables."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.fsencode(f"={path}\0") in Path(f"/proc/{pid}/environ").read_bytes():
                return True
    return False
