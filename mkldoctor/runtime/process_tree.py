"""Watch a command and its descendants through /proc, on a small allowance of CPU time."""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from mkldoctor.formats.proc import parse_environ, parse_maps
from mkldoctor.runtime.proc_files import ProcessStat, all_processes, open_file, proc_file, process_stat

MAX_SNAPSHOTS = 2000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.2
# Looking may take this many CPU seconds, and this share of the job's time on top.
_FREE_SECONDS, _SHARE = 0.15, 0.005
_CODE_MAPPING = re.compile(rb"\n\S+ ..x.*")


class ProcessSnapshot(NamedTuple):
    """A process, at one moment."""

    program: str
    mapped: tuple[str, ...]
    variables: Mapping[str, str]
    arguments: tuple[str, ...] = ()
    cwd: str = "/"
    diverted_to: str | None = None  # where its standard output goes, if not to us
    cpus: int | None = None


class LiveProcess(NamedTuple):
    pid: int
    threads: int
    snapshot: ProcessSnapshot  # its latest


Watcher = Callable[[list[LiveProcess]], bool | None]  # True asks for the next look whatever it costs


class ProcessTree:
    """Make it before the command starts, so that it knows which processes are older.

    `outputs` are the names of our ends of the job's output. `watchers` get the job's processes after every look.
    """

    def __init__(self, outputs: set[str], *watchers: Watcher) -> None:
        self._outputs = outputs
        self._watchers = watchers
        self._known = all_processes()
        self._members: dict[int, object] = {}  # each with its state when its snapshot was taken
        self._live: dict[int, LiveProcess] = {}
        self._snapshots: dict[tuple[str, tuple[str, ...], bool], ProcessSnapshot] = {}
        self._started = self._next_look = time.monotonic()
        self._seconds_spent = 0.0

    def adopt(self, pid: int) -> None:
        self._members[pid] = None

    @property
    def snapshots(self) -> list[ProcessSnapshot]:
        return list(self._snapshots.values())

    @property
    def pids(self) -> list[int]:
        return list(self._members)

    def look_if_due(self) -> float:
        """Gives the seconds until the next look: few while the job is young and may be gone soon."""
        if time.monotonic() >= self._next_look:
            before = time.thread_time()
            self.look()
            wishes = [watcher(list(self._live.values())) for watcher in self._watchers]
            self._seconds_spent += time.thread_time() - before
            now = time.monotonic()
            pause = min(_SHORTEST_PAUSE + (now - self._started) / 10, _LONGEST_PAUSE)
            affordable = self._started + (self._seconds_spent - _FREE_SECONDS) / _SHARE
            self._next_look = now + pause if any(wishes) else max(now + pause, affordable)
        return self._next_look - time.monotonic()

    def look(self) -> None:
        self._find_newcomers()
        for pid in self.pids:
            if (stat := process_stat(pid)) and stat.is_alive:
                with suppress(OSError):  # it has just ended, or belongs to another user now
                    self._look_at(pid, stat)
            else:
                del self._members[pid]
                self._live.pop(pid, None)

    def kill(self) -> None:
        """Again and again, since a process may start another until it is hit."""
        killed: set[int] = set()
        self.look()
        while living := self._members.keys() - killed:
            for pid in living:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            killed |= living
            self._find_newcomers()

    def _find_newcomers(self) -> None:
        present = all_processes()
        for pid in sorted(present - self._known - self._members.keys()):
            if (stat := process_stat(pid)) and (stat.parent in self._members or self._writes_to_us(pid)):
                self.adopt(pid)
        self._known = present

    def _writes_to_us(self, pid: int) -> bool:
        """This tells a descendant whose parent ended before it was seen."""
        return any(open_file(pid, descriptor) in self._outputs for descriptor in (1, 2))

    def _look_at(self, pid: int, stat: ProcessStat) -> None:
        output = open_file(pid, 1) or os.devnull
        code_size = re.findall(rb"Vm(?:Exe|Lib):.*", proc_file(pid, "status"))  # changes with an exec or a dlopen
        if self._members[pid] != (code_size, output):
            snapshot = snapshot_of(pid)._replace(
                diverted_to=None if output in self._outputs or stat.is_fork else output
            )
            if not (snapshot.arguments and snapshot.program == os.readlink(f"/proc/{pid}/exe")):
                return  # it was caught in the middle of an exec
            self._members[pid] = (code_size, output)
            if len(self._snapshots) < MAX_SNAPSHOTS:
                self._snapshots[snapshot.program, snapshot.mapped, bool(snapshot.diverted_to)] = snapshot
        else:
            snapshot = self._live[pid].snapshot
        self._live[pid] = LiveProcess(pid, stat.threads, snapshot)


def snapshot_of(pid: int) -> ProcessSnapshot:
    return ProcessSnapshot(
        program=os.readlink(f"/proc/{pid}/exe"),
        arguments=tuple(os.fsdecode(proc_file(pid, "cmdline")).split("\0")[:-1]),
        mapped=mapped_paths(proc_file(pid, "maps")),
        variables=parse_environ(proc_file(pid, "environ")),
        cwd=os.readlink(f"/proc/{pid}/cwd"),
        cpus=len(os.sched_getaffinity(pid)),
    )


def mapped_paths(maps: bytes) -> tuple[str, ...]:
    code = b"".join(_CODE_MAPPING.findall(b"\n" + maps))  # a fifth of the lines, and quicker found than parsed
    return tuple(file.path for file in parse_maps(os.fsdecode(code)))


def variables_at_start() -> dict[str, str]:
    return parse_environ(proc_file(os.getpid(), "environ"))
