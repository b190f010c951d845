"""What is needed to judge a process after it has gone: its files, variables and limits."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mkldoctor.atlas.products import stem
from mkldoctor.elf import ElfError
from mkldoctor.formats.proc import MappedFile, parse_environ, parse_status
from mkldoctor.fs import FileSystem
from mkldoctor.runtime.stacks.address_space import WORD, AddressSpace
from mkldoctor.target import Binaries

_FORKED_WITHOUT_EXEC = 0x40
_MAX_VARIABLES, _LONGEST_VARIABLE = 5000, 1 << 14


class ProcessState(NamedTuple):
    pid: int
    inner_pid: int  # what it calls itself, which differs in a container
    parent: int
    program: str
    arguments: tuple[str, ...]
    cwd: str
    variables: Mapping[str, str]  # as they are now, with what the program has set itself
    files: tuple[MappedFile, ...]  # those with code, roughly in the order of loading
    is_fork: bool  # a copy of its parent, and no program of its own

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    @property
    def stale_files(self) -> list[str]:
        return [file.path for file in self.files if file.deleted]


def thread_status(tid: int) -> dict[str, str]:
    with open(f"/proc/{tid}/status", "rb", buffering=0) as file:
        return parse_status(file.readall())


def has_signal(status: Mapping[str, str], mask: str, number: int) -> bool:
    """Whether a mask of `thread_status`, such as SigCgt, holds this signal."""
    return bool(int(status[mask], 16) >> (number - 1) & 1)


def process_state(tid: int, space: AddressSpace) -> ProcessState:
    status, folder = thread_status(tid), Path(f"/proc/{tid}")
    pid = int(status["Tgid"])
    flags = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[6])
    program = os.readlink(folder / "exe").removesuffix(" (deleted)")
    code = (region for region in reversed(space.regions) if region.is_code and region.path.startswith("/"))
    return ProcessState(
        pid=pid,
        inner_pid=int(status.get("NStgid", str(pid)).split()[-1]),
        parent=int(status["PPid"]),
        program=program,
        arguments=tuple(os.fsdecode((folder / "cmdline").read_bytes()).rstrip("\0").split("\0")),
        cwd=os.readlink(folder / "cwd"),
        variables=_current_variables(tid, space, program) or parse_environ((folder / "environ").read_bytes()),
        files=tuple(dict.fromkeys(MappedFile(region.path, region.deleted) for region in code)),
        is_fork=bool(flags & _FORKED_WITHOUT_EXEC),
    )


def _current_variables(tid: int, space: AddressSpace, program: str) -> dict[str, str]:
    """/proc has only those that it started with. The C library's `environ` also has what `setenv` has done."""
    binaries = Binaries(FileSystem())
    holders = [region for region in space.regions if region.path == program]  # a program's own copy wins
    holders += [region for region in space.regions if stem(region.path).partition("-")[0] == "libc"]
    for region in (region for region in holders if region.is_code and not region.deleted):
        binary, module = binaries.get(f"/proc/{tid}/root{region.path}"), space.module_at(region.start)
        with suppress(ElfError):
            if binary and module and (address := binary.symbols.address("__environ")):
                return parse_environ(b"\0".join(_strings(space, space.word_at(module.bias + address))))
    return {}


def _strings(space: AddressSpace, table: int) -> list[bytes]:
    strings: list[bytes] = []
    while len(strings) < _MAX_VARIABLES and (address := space.word_at(table + len(strings) * WORD)):
        strings.append(space.read(address, _LONGEST_VARIABLE).partition(b"\0")[0])
    return strings
