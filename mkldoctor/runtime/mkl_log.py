"""The file to which MKL appends its verbose lines, which keeps them out of every process's output."""

from __future__ import annotations

import fcntl
import os
import resource
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from mkldoctor.cleanup import owned, temporary_file
from mkldoctor.runtime.kernel_stats import KernelStats

_CHUNK = 1 << 18
_PIPE_SIZE = 1 << 20
_FREED_AT_ONCE = 1 << 24
_PUNCH_HOLE = 0x03  # FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE


class MklLog:
    """Reads what is appended from now on. A scratch file gives back the room of what has been read."""

    must_be_drained = False  # or the job waits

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
        self._count(chunk)
        if self._is_scratch and self._position - self._freed > _FREED_AT_ONCE:
            self._free()
        return bool(chunk)

    def read_all(self) -> None:
        """Up to the present end, since a process that is left running may never stop."""
        end = self._size()
        while self._position < end and self.read_some():
            pass

    def _count(self, lines: bytes) -> None:
        for line in lines.decode("latin-1").splitlines():
            self._stats.feed(line)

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


class MklPipe(MklLog):
    """A named pipe, to which no limit on the size of files applies."""

    must_be_drained = True

    def __init__(self, path: str, descriptor: int, stats: KernelStats) -> None:
        super().__init__(path, stats)
        self._descriptor = descriptor
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)

    def read_some(self) -> bool:
        """One read empties it, and MKL writes whole lines."""
        try:
            lines = os.read(self._descriptor, _PIPE_SIZE)
        except BlockingIOError:
            return False
        self._count(lines)
        return bool(lines)

    def read_all(self) -> None:
        self.read_some()


@contextmanager
def scratch_log(stats: KernelStats) -> Iterator[MklLog]:
    """Not in a folder of its own: a rank on another node could not open it there, and MKL would use standard output."""
    is_limited = file_size_limit() is not None  # a write beyond `ulimit -f` would kill the job
    with owned(_create_pipe if is_limited else _create, _remove) as (descriptor, path):
        yield MklPipe(path, descriptor, stats) if is_limited else MklLog(path, stats, is_scratch=True)


def file_size_limit() -> int | None:
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
    return None if limit == resource.RLIM_INFINITY else limit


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


def _create_pipe() -> tuple[int, str]:
    """`tempfile` cannot choose the folder, since it tries each by writing to it."""
    for folder in filter(None, (os.environ.get("TMPDIR"), "/tmp")):
        with suppress(OSError):
            path = os.path.abspath(f"{folder}/mkldoctor-{os.urandom(8).hex()}.log")
            os.mkfifo(path, 0o600)
            return os.open(path, os.O_RDWR | os.O_NONBLOCK), path
    descriptor, inlet = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    os.close(inlet)  # opening it through /proc gives a writer a new one
    return descriptor, f"/proc/{os.getpid()}/fd/{descriptor}"


def _remove(file: tuple[int, str]) -> None:
    descriptor, path = file
    with suppress(OSError):
        if _is_still_named(path):  # MKL would make it again, and fill the disk
            os.symlink(os.devnull, f"{path}.new")
            os.replace(f"{path}.new", path)
        else:
            os.unlink(path)
    os.close(descriptor)  # last, since opening a pipe that has no reader waits for ever


def _is_still_named(path: str) -> bool:
    """Whether a process that outlives the job has it among its variables."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if os.fsencode(f"={path}\0") in Path(f"/proc/{pid}/environ").read_bytes():
                return True
    return False
