"""Watch a command and its descendants through /proc. Nothing is put into them, so they run as they would alone."""

from __future__ import annotations

import os
import re
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mkldoctor.formats.proc import parse_environ, parse_maps

MAX_SNAPSHOTS = 2000
_FORKED_WITHOUT_EXEC = 0x40


class ProcessSnapshot(NamedTuple):
    """A process, at one moment."""

    program: str
    mapped: tuple[str, ...]
    variables: Mapping[str, str]
    arguments: tuple[str, ...] = ()
    cwd: str = "/"
    diverted_to: str | None = None  # where its standard output goes, if not to us
    cpus: int | None = None


class _Status(NamedTuple):
    parent: int
    is_alive: bool
    is_fork: bool  # a copy of its parent, which may be about to become another program
    code_size: list[bytes]  # changes when it starts a program or maps a library


class ProcessTree:
    """Make it before the command starts, so that it knows which processes are older."""

    def __init__(self, outputs: set[str]) -> None:
        self._outputs = outputs
        self._known = _all_processes()
        self._members: dict[int, object] = {}  # each with its state when it was last looked at
        self._started = self._next_look = time.monotonic()
        self._snapshots: dict[tuple[str, tuple[str, ...], bool], ProcessSnapshot] = {}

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
            self.look()
            now = time.monotonic()
            self._next_look = now + min(0.002 + (now - self._started) / 10, 0.1)
        return self._next_look - time.monotonic()

    def look(self) -> None:
        present = _all_processes()
        for pid in sorted(present - self._known - self._members.keys()):
            if (status := _status(pid)) and (status.parent in self._members or self._writes_to_us(pid)):
                self.adopt(pid)
        self._known = present
        for pid in list(self._members):
            if (status := _status(pid)) and status.is_alive:
                with suppress(OSError):  # it has just ended, or belongs to another user now
                    self._look_at(pid, status)
            else:
                del self._members[pid]

    def kill(self) -> None:
        self.look()
        for pid in self._members:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)

    def _writes_to_us(self, pid: int) -> bool:
        """This tells a descendant whose parent ended before it was seen."""
        try:
            return os.readlink(f"/proc/{pid}/fd/1") in self._outputs
        except OSError:
            return False

    def _look_at(self, pid: int, status: _Status) -> None:
        folder = Path(f"/proc/{pid}")
        output = os.readlink(folder / "fd/1")
        if self._members[pid] == (state := (status.code_size, output)):
            return
        self._members[pid] = state
        program = os.readlink(folder / "exe")
        arguments = tuple(os.fsdecode((folder / "cmdline").read_bytes()).split("\0")[:-1])
        snapshot = ProcessSnapshot(
            program=program,
            mapped=mapped_paths((folder / "maps").read_bytes()),
            variables=parse_environ((folder / "environ").read_bytes()),
            arguments=arguments,
            cwd=os.readlink(folder / "cwd"),
            diverted_to=None if output in self._outputs or status.is_fork else output,
            cpus=len(os.sched_getaffinity(pid)),
        )
        is_whole = arguments and program == os.readlink(folder / "exe")  # it was not caught in the middle of an exec
        if is_whole and len(self._snapshots) < MAX_SNAPSHOTS:
            self._snapshots[program, snapshot.mapped, bool(snapshot.diverted_to)] = snapshot


def mapped_paths(maps: bytes) -> tuple[str, ...]:
    return tuple(file.path for file in parse_maps(os.fsdecode(maps)))


def variables_at_start() -> dict[str, str]:
    return parse_environ(Path("/proc/self/environ").read_bytes())


def _all_processes() -> set[int]:
    try:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}
    except OSError:
        return set()


def _status(pid: int) -> _Status | None:
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        code = re.findall(rb"Vm(?:Exe|Lib):.*", Path(f"/proc/{pid}/status").read_bytes())
        return _Status(int(fields[1]), fields[0] != b"Z", bool(int(fields[6]) & _FORKED_WITHOUT_EXEC), code)
    except (OSError, IndexError):
        return None
