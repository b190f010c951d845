"""Cheap reads of /proc, for what is asked many times a second."""

from __future__ import annotations

import os
from typing import NamedTuple

_FORKED_WITHOUT_EXEC = 0x40
# Places in `stat`, counted from the field after the name.
_STATE, _PARENT, _FLAGS, _THREADS, _VARIABLES = 0, 1, 6, 17, 47


class ProcessStat(NamedTuple):
    """What `stat` says of a process or a thread."""

    state: bytes
    parent: int
    is_fork: bool  # a copy of its parent, which may be about to become another program
    threads: int
    variables_address: int  # 0 if that is hidden from us

    @property
    def is_alive(self) -> bool:
        return self.state != b"Z" or self.threads > 1  # the main thread may end before the others

    @property
    def is_runnable(self) -> bool:
        """It has a CPU or waits for one, so this does not depend on what else the machine runs."""
        return self.state == b"R"


def proc_file(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb", buffering=0) as file:
        return file.readall()


def process_stat(pid: int, thread: int | None = None) -> ProcessStat | None:
    try:
        fields = proc_file(pid, f"task/{thread or pid}/stat").rpartition(b")")[2].split()
        is_fork = bool(int(fields[_FLAGS]) & _FORKED_WITHOUT_EXEC)
        address = int(fields[_VARIABLES]) if len(fields) > _VARIABLES else 0
        return ProcessStat(fields[_STATE], int(fields[_PARENT]), is_fork, int(fields[_THREADS]), address)
    except (OSError, IndexError):
        return None


def open_file(pid: int, descriptor: int) -> str | None:
    try:
        return os.readlink(f"/proc/{pid}/fd/{descriptor}")
    except OSError:
        return None


def all_processes() -> set[int]:
    return _numbers_in("/proc")


def family_of(pid: int) -> list[int]:
    """The process and its descendants."""
    parents = {other: stat.parent for other in all_processes() if (stat := process_stat(other))}
    family = [pid]
    for member in family:
        family += [other for other, parent in parents.items() if parent == member]
    return family


def threads_of(pid: int) -> set[int]:
    return _numbers_in(f"/proc/{pid}/task")


def _numbers_in(folder: str) -> set[int]:
    try:
        return set(map(int, filter(str.isdigit, os.listdir(folder))))
    except OSError:
        return set()
