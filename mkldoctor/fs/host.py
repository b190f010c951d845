"""The system calls behind `FileSystem`. On a network file system each is a round trip, so a scan repeats none."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from stat import S_ISLNK

_MAX_OPEN_FILES = 16


class _Memory:
    def __init__(self) -> None:
        self.statuses: dict[str, os.stat_result | None] = {}  # None if there is no such file
        self.descriptors: dict[str, int] = {}  # the most recently used comes last
        self._capacity = min(_MAX_OPEN_FILES, os.sysconf("SC_OPEN_MAX") // 16)

    def descriptor(self, path: str) -> int:
        if path in self.descriptors:
            descriptor = self.descriptors.pop(path)
        else:
            if len(self.descriptors) > self._capacity:
                os.close(self.descriptors.pop(next(iter(self.descriptors))))
            descriptor = _open(path)
        self.descriptors[path] = descriptor
        return descriptor


_memory: ContextVar[_Memory | None] = ContextVar("memory", default=None)


@contextmanager
def assuming_no_change() -> Iterator[None]:
    """Within it, a file's status is asked for once, and the last few files stay open."""
    if _memory.get():
        yield
        return
    memory = _Memory()
    token = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(token)
        for descriptor in memory.descriptors.values():
            os.close(descriptor)


def stat(path: str) -> os.stat_result:
    status = _lstat(path)
    return os.stat(path) if S_ISLNK(status.st_mode) else status


def link_target(path: str) -> str | None:
    """None for what is no link. Raises OSError."""
    return os.readlink(path) if S_ISLNK(_lstat(path).st_mode) else None


def _lstat(path: str) -> os.stat_result:
    if not (memory := _memory.get()):
        return os.lstat(path)
    if path not in memory.statuses:
        try:
            memory.statuses[path] = os.lstat(path)
        except FileNotFoundError:
            memory.statuses[path] = None
    if not (status := memory.statuses[path]):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    return status


def read(path: str, offset: int, size: int) -> bytes:
    if memory := _memory.get():
        return os.pread(memory.descriptor(path), size, offset)
    descriptor = _open(path)
    try:
        return os.pread(descriptor, size, offset)
    finally:
        os.close(descriptor)


def _open(path: str) -> int:
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK)
